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
    backend helper store header algorithm region length limit ttl timeout expiry enabled required count size grant issuer audience
    scope scopes route prefix`)})$|` +
    '(^|_)(public|publishable|max)_|^git_config_key_|(^|_)(sort|partition|primary|foreign|cache)_key$',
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

const EXPRESSION = /^(\{.*}|\$\d|\\\d)$/
const RESERVED_HOST = /^@(([\w-]+\.)*example\.(com|org|net)|[\w.-]+\.(test|invalid)|localhost)(?![\w.-])/i

const isGivenPassword = (password: string, user?: string) =>
  password !== user && password !== 'x-oauth-basic' && !isPlaceholder(password) && !EXPRESSION.test(password)

/** Tests and manuals are full of `a:b@c.com` and `bob:hunter22@example.com`. Anything longer or odder may be real. */
function isUrlPassword(password: string, { 0: whole, 1: user, index, input }: RegExpExecArray): boolean {
  const host = input.slice(index + whole.length, index + whole.length + 256)
  const isSimple = password.length <= 8 && /^[a-z]+\d{0,3}[a-z]*$/.test(password)
  return isGivenPassword(password, user) && !/^[a-z]{1,4}$/.test(password) && !(isSimple && RESERVED_HOST.test(host))
}

/** In each pattern the last group is the secret, and ends the match. */
const SHAPES: [RegExp, (secret: string, match: RegExpExecArray) => boolean][] = [
  [/(?:hooks\.slack\.com\/\w+|discord(?:app)?\.com\/api\/webhooks)\/(?:\w+\/){1,3}([\w-]{12,})/g, looksRandom],
  // A password in base64 may hold a slash, which otherwise ends the host and port.
  [
    /:\/\/([\w.%+-]{0,256}):(?!\d+[/,;?#]|[$%{:])([^\s/"'<>@]{0,256}\/[^\s"'<>@]{0,256})(?=@\w)/g,
    (password, match) => /\d/.test(password) && isUrlPassword(password, match),
  ],
  [/:\/\/([^\s/:"'<>]{0,256}):(?!\d+[,;?#])([^\s/"<>]{1,4096})(?=@[\w[$.{/-])/g, isUrlPassword],
  [
    /:\/\/([\w.~%+=-]{12,4096})(?=(?::|:x-oauth-basic)?@)/g,
    (user) => looksRandom(user) || (/\d|^gh[pousr]_|^glpat-/.test(user) && user.length >= 16 && canBeSecret(user)),
  ],
  [
    /[?&;](?:\w{0,20}(?:token|secret|password|signature)|pwd|sig|(?:api_?|account)?key)=([\w.~%+/=!*@^-]{6,})/gi,
    (value, [whole]) =>
      /\d/.test(value) &&
      canBeSecret(value) &&
      !/^.(next_?)?page_?token/i.test(whole) &&
      (value.length >= 10 || looksRandom(value) || /^.\w*(password|pwd|secret)=/i.test(whole)),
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

/** Too loose for source code, but right for the value of a setting. The first group is a user, the second the secret. */
const EMBEDDED = [
  /:\/\/([^\s/:@]{0,256}):(?!\d+[/,;?#])([^\s@]{1,512})@/g,
  /^([\w.-]{1,256}):(?!\/\/)([^\s@]{1,512})@(?!sha\d+:|[\d^~]\d*(?:\.\d+){0,2}$|latest$)/g,
  /^jdbc:oracle:\w+:(\w+)\/([^\s@]{1,512})@/g,
  /()(?:password|passwd|passphrase|(?<![a-z])pwd|secret|token|api[_-]?key)\\?["']?[ \t]*[=:][ \t]*\\?["']?([^\s"'\\;,&]+)/gi,
  /()--(?:password|token|secret|api-key) +([^\s-]\S*)/g,
  /()^https?:\/\/(?=\S*hook)\S*\/((?=[\w-]*\d)[\w-]{16,})/g,
]

/** The passwords within a value: in a connection string, a program's options, JSON or a webhook's address. */
function passwordsIn(value: string): string[] {
  return EMBEDDED.flatMap((pattern) =>
    [...value.matchAll(pattern)].flatMap(([, user, password = '']) =>
      isGivenPassword(password, user) ? password : [],
    ),
  )
}

const SWITCH = /^(true|false|yes|no|on|off|\d{0,2})$/i

/** Whether a variable must be kept from a command that nobody approved. */
export function isSecretVariable(name: string, value: string): boolean {
  if (SWITCH.test(value)) return false
  return isSecretName(name) || credentialSpans(value).length > 0 || passwordsIn(value).length > 0
}

/** As opposed to a name that only touches on secrets, such as `TOKEN_REALM`, whose value may be the project's own name. */
const NAMES_THE_SECRET =
  /secret|pass|credential|api.?key|(token|key|pw|pwd|pat|auth|salt|jwt|dsn|webhook(_url)?)s?[_\d]*$/i
/** What a store calls a key, as in `S3_KEY=uploads/avatars`. */
const OBJECT_KEY = /^[a-z]+(\/[a-z_-]+)+(\.\w+)?$/

/** The texts to hide, given that a variable or setting has this value. */
export function secretsOfVariable(name: string, value: string): string[] {
  const found = [...credentialsIn(value), ...passwordsIn(value)].flatMap((secret) => [secret, percentDecoded(secret)])
  // Of an address with a password, the rest helps to understand an error.
  if (isSecretName(name) && !(found.length > 0 && value.includes('://'))) {
    const lines = value.trim().split(/\s*\n\s*/)
    const isNamed = NAMES_THE_SECRET.test(name) && !(/key$/i.test(name) && OBJECT_KEY.test(value))
    const isWhole = lines.length === 1 && (isNamed || (value.length >= 12 && /\d/.test(value)))
    found.push(...(isWhole ? lines : lines.filter(looksRandom)))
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
const NAMES_NO_SECRET =
  /(sha|commit|rev|version|model|image|tag|digest|project(_id)?|bucket|region|(^|_)db|(db|database|app)_name)$|public|publishable/i
const PLAIN_ADDRESS = /^\w+:\/\/[^/?]*\/?$|^[\w.@-]+\.[a-z]{2,}(:\d+)?$/
/** Short numbers, versions, addresses of machines and pages, and words without digits. */
const PLAIN_VALUE = /^(\d{1,5}[a-z]{0,2}|v?\d+(\.\d+)+(:\d+)?|\/?[A-Za-z]+([-_/.,][A-Za-z]+){0,2}|\w+:\/\/[\w.:/-]*)$/

/** Parts a secret from the text that must come before it, for one that would be ordinary text anywhere else. */
export const AFTER = '\0'

/** Whether a line of a secret file can be shown as it is. */
function isHarmless(name: string, value: string): boolean {
  if (SWITCH.test(value) || (isPlaceholder(value) && !/^\d+$/.test(value)) || PATH.test(value)) return true
  if (isSecretName(name) || /(^|_)(pin|otp|seed|mnemonic)(_|$)/i.test(name)) return false
  if (NAMES_NO_SECRET.test(name)) return true
  const isAbout = ABOUT_A_SECRET.test(`_${name.toLowerCase()}`) && !value.includes('://')
  return !looksRandom(value) && (isAbout || PLAIN_VALUE.test(value) || PLAIN_ADDRESS.test(value))
}

/** The texts to hide, given the content of a file that is meant for secrets. */
export function secretsOfFile(text: string): string[] {
  const found = credentialsIn(text).filter(canBeSecret)
  const inLines: string[] = []
  const names = new Set<string>()
  for (const [, written = '', name = '', double, single, bare] of text.matchAll(ASSIGNMENT)) {
    const value = double ?? single ?? (bare ?? '').replace(/\s+#.*/, '').trim()
    const lead = written.slice(0, bare === undefined ? -value.length - 1 : written.length - bare.length)
    const parts = [...credentialsIn(value), ...passwordsIn(value)]
    found.push(...secretsOfVariable(name, value), ...secretsOfVariable(name, value.replaceAll('\\n', '\n')))
    if (NAMES_NO_SECRET.test(name) && !isSecretName(name)) names.add(value)
    else if (!isSecretName(name) && !PLAIN_ADDRESS.test(value) && parts.length === 0)
      found.push(...value.split(/\s+/).filter((part) => looksRandom(part) && canBeSecret(part)))
    if (parts.length > 0 && value.includes('://'))
      inLines.push(...parts.map((part) => lead + value.slice(0, value.lastIndexOf(part)) + AFTER + part))
    else if (!isHarmless(name, value)) inLines.push(lead + AFTER + value)
  }
  for (const match of text.matchAll(UNASSIGNED)) found.push(...match.slice(1).filter((one) => one && canBeSecret(one)))
  // A password that is also the name of the database or the project is all over the source code.
  return [...new Set([...found.filter((value) => !names.has(value) || looksRandom(value)), ...inLines])]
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
    passwordsIn(text).some(isGiven) ||
    [...text.matchAll(ASSIGNMENT)].some(
      ([, , name = '', ...values]) => isSecretName(name) && isGiven(values.join('')),
    ) ||
    [...text.matchAll(UNASSIGNED)].some(([, ...values]) => isGiven(values.join('')))
  )
}
