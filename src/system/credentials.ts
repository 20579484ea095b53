// What counts as a secret, judged by name and by shape. No I/O.

import { REDACTED } from '../protocol/text'

const anyOf = (list: string) => list.trim().split(/\s+/).join('|')

const SECRET_WORD = new RegExp(
  `(^|_)(${anyOf('key keys pass smtppass pw pat auth authorization bearer jwt salt pepper cookie creds dsn webhook')})\\d*(_|$)|` +
    `(${anyOf('token secret password passwd passphrase passcode credential apikey accesskey privatekey')})s?\\d*(_|$)|` +
    '_pwd$|^(bw|op)_session|connection_?string',
)
/** `TOKEN_FILE` and `AUTH_HOST` say something about a secret, and are none. */
const ABOUT_A_SECRET = new RegExp(
  `_(${anyOf(`file path dir home sock url uri endpoint host domain port name user username email type method mode provider
    backend helper store header algorithm region length limit ttl timeout expiry enabled required`)})$|` +
    '(^|_)(public|publishable|max)_|^git_config_key_',
)

/** Whether a variable or setting of this name is meant for a secret: `GITHUB_TOKEN`, `PGPASSWORD`, `_authToken`. */
function isSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[^a-z\d]+/gi, '_')
    .toLowerCase()
  return /webhook_url$/.test(words) || (SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words))
}

const FILLER =
  anyOf(`sk pk ghp api key token secret password passwd pass pwd pw access auth my a an the is it me in goes
  to be this db user lm llama openai anthropic github server value string default unsafe insecure only for`)
const GIVEAWAY =
  anyOf(`your here no not non none null empty unused needed required dummy test testing fake example sample
  placeholder change changeme changethis replace insert todo any anything local dev development studio lmstudio ollama vllm
  cpp foo bar redacted postgres mysql redis root admin guest true false yes on off abc123 1234?5?6?7?8?9?0?`)
const IS_FILLER = new RegExp(`^(${FILLER})$`)
const IS_GIVEAWAY = new RegExp(
  `^(?:${GIVEAWAY}|(?:my|your|db|test|dev)(?:secret|password|pass|token|api|key)+|(.)\\1{2,})$`,
)
/** `${TOKEN}`, `$(pass show x)`, `<token>`, `%s`, `****`: the secret is elsewhere. */
const REFERENCE =
  /^(\$[A-Z_][A-Z\d_]*|\$[a-z_]+|%\w+%|%(\(\w+\))?s|[^a-zA-Z\d]*|<.*>|\[.*]|\{[\w.:]*})$|[$#]\{|\$\(|\{\{|^`/

/** Whether this only stands where a secret would: `lm-studio`, `your-key-here`, `sk-xxxx`, `${TOKEN}`. */
function isPlaceholder(value: string): boolean {
  if (REFERENCE.test(value)) return true
  const words = value.toLowerCase().match(/[a-z\d]+/g) ?? []
  const telling = words.filter((word) => !IS_FILLER.test(word))
  return telling.every((word) => IS_GIVEAWAY.test(word)) && (telling.length > 0 || words.length <= 2)
}

const SHORTEST_SECRET = 6
const ORDINARY = /^([A-Z]?[a-z]{1,12}|[A-Z]{1,12}|(?=.{1,10}$)[a-z]+[-_ ][a-z]+|[\d.]{1,11}|\d+[a-z]{1,2})$/
const PATH = /^(~|\.{1,2}|\/[a-z]+|\/Users|[A-Z]:)[\\/][\w.\\/ @-]*$/

/** Whether a value that was given as a secret can be hidden wherever it occurs, without mangling ordinary text. */
export function canBeSecret(value: string): boolean {
  return value.length >= SHORTEST_SECRET && !ORDINARY.test(value) && !PATH.test(value) && !isPlaceholder(value)
}

/** Whether it has a stretch that no person would make up, unlike `eu-west-1` or `claude-sonnet-4-5`. */
export function looksRandom(value: string): boolean {
  const switches = (run: string) => run.match(/\d(?=[a-zA-Z])|[a-zA-Z](?=\d)|[a-z](?=[A-Z]{2})/g)?.length ?? 0
  return (value.match(/[a-zA-Z\d]{8,}/g) ?? []).some((run) => switches(run) >= (run.length < 20 ? 3 : 1))
}

/** Where a secret lies in a text. */
export type Span = [start: number, end: number]

const TOKEN = anyOf(`gh[pousr]_\\w{30,} github_pat_\\w{30,} glpat-[\\w-]{20,} npm_\\w{36} pypi-[\\w-]{50,} hf_\\w{30,}
  xox[abeprs]-[\\w-]{20,} sk-[\\w-]{32,} [sr]k_live_\\w{16,} AIza[\\w-]{35} A[KS]IA[A-Z\\d]{16}\\b`)

/** In each pattern the last group is the secret, and ends the match. */
const SHAPES: [RegExp, (secret: string, match: RegExpExecArray) => boolean][] = [
  [
    /:\/\/([^\s/:"'<>]{0,256}):(?!\d+[,;?#])([^\s/"<>]{1,4096})(?=@[\w[$.{/-])/g,
    (password, [, user]) => password !== user && password !== 'x-oauth-basic' && !isPlaceholder(password),
  ],
  [
    /:\/\/([\w.~%+=-]{12,4096})(?=(?::|:x-oauth-basic)?@)/g,
    (user) => looksRandom(user) || (/\d|^gh[pousr]_|^glpat-/.test(user) && user.length >= 16 && canBeSecret(user)),
  ],
  [
    /[?&;](?:\w{0,20}(?:token|secret|password|signature)|pwd|sig|(?:api_?|account)?key)=([\w.~%+/=!*@^-]{6,})/gi,
    (value) => /\d/.test(value) && canBeSecret(value),
  ],
  [/authorization: ?(?:basic|bearer|token) ([\w.~+/=-]{12,})/gi, looksRandom],
  [
    new RegExp(`(?<![\\w-])(${TOKEN})`, 'g'),
    (token) => /\d/.test(token) && !/EXAMPLE/.test(token) && !isPlaceholder(token),
  ],
]
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?!-----).){0,20000}/gs

/** The secrets that their shape gives away: credentials in URLs and headers, well-known tokens, private keys. */
export function credentialSpans(text: string): Span[] {
  const spanOf = (end: number, secret: string): Span => [end - secret.length, end]
  const shaped = SHAPES.flatMap(([pattern, isReal]) =>
    [...text.matchAll(pattern)].flatMap((match) => {
      const secret = match.at(-1) ?? ''
      return isReal(secret, match) ? [spanOf(match.index + match[0].length, secret)] : []
    }),
  )
  const keyLines = [...text.matchAll(PRIVATE_KEY)].flatMap((block) =>
    [...block[0].matchAll(/[A-Za-z\d+/=]{40,}/g)].map((line) =>
      spanOf(block.index + line.index + line[0].length, line[0]),
    ),
  )
  return [...shaped, ...keyLines]
}

const credentialsIn = (text: string) => credentialSpans(text).map((span) => text.slice(...span))

/** Whether a variable must be kept from a command that nobody approved. */
export function isSecretVariable(name: string, value: string): boolean {
  return isSecretName(name) || credentialSpans(value).length > 0
}

/** As opposed to a name that only touches on secrets, such as `JWT_ISSUER`, whose value may be the project's own name. */
const NAMES_THE_SECRET =
  /token|secret|pass|credential|api.?key|(key|pw|pwd|pat|auth|salt|jwt|dsn|webhook(_url)?)[_\d]*$/i

/** The texts to hide, given that a variable or setting has this value. */
export function secretsOfVariable(name: string, value: string): string[] {
  const found = credentialsIn(value).flatMap((secret) => [secret, percentDecoded(secret)])
  // Of an address with a password, the rest helps to understand an error.
  if (isSecretName(name) && !(found.length > 0 && value.includes('://'))) {
    const lines = value.trim().split(/\s*\n\s*/)
    found.push(...(lines.length === 1 && NAMES_THE_SECRET.test(name) ? lines : lines.filter(looksRandom)))
  }
  return found.filter(canBeSecret)
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}

/** `NAME=value` in the dialects of dotenv, shell, INI, TOML, YAML and JSON, also where it is commented out. */
const ASSIGNMENT =
  /^[ \t#;\ufeff]*(?:(?:export|set|declare -x)[ \t]+)?(?:"?\/\/\S+:)?(["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.){0,20000})"|'([^']{0,20000})'|([^\r\n]*)))/gm
/** Passwords that are not assigned: in `.netrc`, `.yarnrc`, `.pgpass`, and NuGet's XML. */
const UNASSIGNED =
  /(?:^|\s)password[ \t]+([^\s=:]\S*)|_auth(?:Token)?"?[ \t]+"?([^\s"=]+)|^[^\s:#=]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)|Password" value="([^"]+)"/gm
const NAMES_A_VERSION = /(sha|commit|rev|version|model|image|tag|digest)$|public|publishable/i
const PLAIN_ADDRESS = /^\w+:\/\/[^/?]*\/?$|^[\w.@-]+\.[a-z]{2,}(:\d+)?$/

/** The texts to hide, given the content of a file that is meant for secrets. */
export function secretsOfFile(text: string): string[] {
  const found = secretsOfVariable('', text)
  for (const [, written = '', name = '', double, single, bare = ''] of text.matchAll(ASSIGNMENT)) {
    const value = double ?? single ?? bare.replace(/\s+#.*/, '').trim()
    found.push(...secretsOfVariable(name, value), ...secretsOfVariable(name, value.replaceAll('\\n', '\n')))
    if (isSecretName(name)) {
      // A password that is an ordinary word can be hidden only together with its name.
      const isWeak = value.length >= 4 && !canBeSecret(value) && !isPlaceholder(value) && !PATH.test(value)
      if (isWeak && /pass|pwd|secret/i.test(name)) found.push(written.replace(/\s+#.*/, '').trim())
    } else if (!NAMES_A_VERSION.test(name) && !PLAIN_ADDRESS.test(value) && !credentialSpans(value).length) {
      found.push(...value.split(/\s+/).filter((part) => looksRandom(part) && canBeSecret(part)))
    }
  }
  for (const match of text.matchAll(UNASSIGNED)) found.push(...match.slice(1).filter((one) => one && canBeSecret(one)))
  return [...new Set(found)]
}

/** Overlapping spans get one mark. */
export function withMarks(text: string, spans: Span[]): string {
  let result = ''
  let done = 0
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= done) result += text.slice(done, start) + REDACTED
    done = Math.max(done, end)
  }
  return result + text.slice(done)
}

/** A settings file as it is, but for the credentials in it. */
export function withoutCredentials(text: string): string {
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(([, , name = '', ...values]) =>
    secretsOfVariable(name, values.join('')),
  )
  return assigned.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), withMarks(text, credentialSpans(text)))
}

/** Whether a tool's settings file, such as an `.npmrc`, has a credential written into it. */
export function holdsCredential(text: string): boolean {
  const isGiven = (value = '') => !isPlaceholder(value.trim()) && !PATH.test(value)
  return (
    credentialSpans(text).length > 0 ||
    [...text.matchAll(ASSIGNMENT)].some(
      ([, , name = '', ...values]) => isSecretName(name) && isGiven(values.join('')),
    ) ||
    [...text.matchAll(UNASSIGNED)].some(([, ...values]) => isGiven(values.join('')))
  )
}
