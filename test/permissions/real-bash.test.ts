// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell
import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { needs } from '../support/needs'
import { actionOn, bash, root } from './scene'

const STAND_INS = ['aa', 'bb', 'cc']
const WRAPPERS = ['bash', 'sh', 'env', 'xargs', 'find', 'nice', 'nohup']
const RUNS = Number(process.env.PROPERTY_RUNS ?? 400)

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`
const escaped = (text, characters) => text.replace(characters, '\\$&')
const apply = (forms, ...parts) => fc.tuple(fc.constantFrom(...forms), ...parts).map(([form, ...rest]) => form(...rest))

const name = apply(
  [
    (n) => n,
    (n) => `"${n}"`,
    (n) => `${n[0]}\\${n[1]}`,
    (n) => `${n[0]}''${n[1]}`,
    (n) => `${n[0]}\\\n${n[1]}`,
    (n) => `$'\\x${n.charCodeAt(0).toString(16)}'${n[1]}`,
    (n) => `../bin/${n}`,
  ],
  fc.constantFrom(...STAND_INS),
)

const prefix = fc.constantFrom(
  ...['', '', '', 'A=1 ', '2>&1 ', 'env ', 'env -u B A=1 ', 'nice -n 1 ', 'nohup ', 'command ', 'command -- '],
  ...['eval ', 'builtin eval ', 'echo x | xargs ', 'echo x | xargs -n 1 -I{} ', 'time ', '! ', 'time -p env -- '],
)

/** Ways to run `a` that can be read from the text. */
const PLAIN = [
  (a) => `( ${a} )`,
  (a) => `{ ${a}; }`,
  (a) => `: $( ${a} )`,
  (a) => `: "$( ${a} )"`,
  (a) => `: \`${escaped(a, /[\\`$]/g)}\``,
  (a) => `cat <( ${a} )`,
  (a) => `: \${u:-$( ${a} )}`,
  (a) => `: "\${u:-'$( ${a} )'}"`,
  (a) => `: \${PATH/x/$( ${a} )} \${PATH#$( ${a} )}`,
  (a) => `v=$( ${a} )`,
  (a) => `v=(1 $( ${a} ))`,
  (a) => `export v="$( ${a} )"`,
  (a) => `: <<< $( ${a} )`,
  (a) => `{ : <<E\n$( ${a} )\nE\n}`,
  (a) => `{ : <<-E\n\t'\`${escaped(a, /[\\`$]/g)}\`'\n\tE\n}`,
  (a) => `: {x,$( ${a} )} [$( ${a} )]`,
  (a) => `[[ -n $( ${a} ) ]]`,
  (a) => `[[ x =~ ($( ${a} )) ]]`,
  (a) => `case x in $( ${a} )) ;; esac`,
  (a) => `case x in x) ${a};; esac`,
  (a) => `for i in 1; do ${a}; done`,
  (a) => `while ${a}; do break; done`,
  (a) => `f${a.length}() { ${a}; }; f${a.length}`,
  (a) => `bash -c ${quoted(a)}`,
  (a) => `sh -ec "${escaped(a, /[\\`$"]/g)}"`,
  (a) => `eval ${quoted(a)}`,
  (a) => `( trap ${quoted(a)} EXIT )`,
  (a) => `( exec bash -c ${quoted(a)} )`,
  (a) => `find . -maxdepth 0 -exec bash -c ${quoted(a)} \\;`,
]

/** Ways to run `a` from what looks like data. */
const HIDDEN = [
  (a) => `v=${quoted(a)}; eval "$v"`,
  (a) => `echo ${quoted(a)} | bash`,
  (a) => `bash <<< ${quoted(a)}`,
  (a) => `. <(echo ${quoted(a)})`,
  (a) => `{eval,${quoted(a)}}`,
  (a) => `: $(( $( ${a} ) + 1 ))`,
  (a) => `v=${quoted(`$( ${a} )`)}; : \${v@P}`,
  (a) => `PS4=${quoted(`$( ${a} )`)}; set -x; :`,
  (a) => `( trap -- ${quoted(a)} DEBUG; : )`,
  (a) => `mapfile -c 1 -C ${quoted(a)} <<< x`,
  (a) => `declare -a ${quoted(`v=($( ${a} ))`)}`,
  ...[
    (s) => `v=${s}; : $((v))`,
    (s) => `v=${s}; : $[v]`,
    (s) => `v=${s}; (( $v ))`,
    (s) => `v=${s}; for ((; v; )); do break; done`,
    (s) => `v=${s}; : \${PATH:v}`,
    (s) => `v=${s}; : \${w[v]}`,
    (s) => `v=${s}; : \${!v}`,
    (s) => `v=${s}; w[v]=1`,
    (s) => `v=${s}; w=([v]=1)`,
    (s) => `v=${s}; let v`,
    (s) => `v=${s}; declare -i w=v`,
    (s) => `read v <<< ${s}; [[ v -eq 1 ]]`,
    (s) => `: ${s}; : $((_))`,
    (s) => `set -- ${s}; : $(($1))`,
    (s) => `OPTIND=${s}`,
    (s) => `printf -v ${s} x`,
    (s) => `read ${s} <<< x`,
    (s) => `test -v ${s}`,
    (s) => `[[ -v ${s} ]]`,
    (s) => `w=(1); unset ${s}`,
  ].map((form) => (a) => form(quoted(`w[$( ${a} )]`))),
]

const JOINS = [' && ', ' || ', '; ', ' | ', '\n', ' & ', ' # x\n'].map((join) => (a, b) => a + join + b)

const { line: wellFormed } = fc.letrec((tie) => ({
  line: fc.oneof(
    { maxDepth: 3 },
    {
      weight: 4,
      arbitrary: fc.tuple(prefix, name, fc.constantFrom('', ' x', ' "; cc"')).map((parts) => parts.join('')),
    },
    { weight: 6, arbitrary: apply(PLAIN, tie('line')) },
    { weight: 1, arbitrary: apply(HIDDEN, tie('line')) },
    { weight: 3, arbitrary: apply(JOINS, tie('line'), tie('line')) },
  ),
}))

/** A stray character finds places where the parser and bash disagree. */
const damaged = fc
  .tuple(wellFormed, fc.nat(), fc.constantFrom('', '\\\n', ...'\'"`\\\n\r #;()${}!'), fc.nat(1))
  .map(([text, at, stray, cut]) => text.slice(0, at % text.length) + stray + text.slice((at % text.length) + cut))

/** Runs lines where the only programs are wrappers and stand-ins that log their name. */
function createShell() {
  const [bin, cwd] = [join(root, 'bin'), join(root, 'work')]
  for (const folder of [bin, cwd]) mkdirSync(folder)
  for (const name of STAND_INS) writeFileSync(join(bin, name), `#!/bin/sh\necho ${name} >&3\n`, { mode: 0o755 })
  for (const name of [...WRAPPERS, 'cat'])
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(bin, name))
  return (line) => {
    // The log is a pipe, so this returns only once background commands have ended too.
    const stdio = ['ignore', 'ignore', 'ignore', 'pipe']
    const options = { cwd, env: { PATH: bin }, stdio, detached: true, timeout: 2000 }
    const { output, error, pid } = spawnSync(join(bin, 'bash'), ['-c', line], options)
    // Damage can make a loop endless.
    if (error) spawnSync('bash', ['-c', `kill -KILL -- -${pid || 'none'}`])
    return STAND_INS.filter((name) => output[3].includes(name))
  }
}

test.runIf(needs.unixFiles)(
  'no command runs in real bash without being judged @slow',
  { timeout: RUNS * 150 },
  async () => {
    const run = createShell()
    const seen = { deny: 0, ask: 0 }
    await fc.assert(
      fc.asyncProperty(fc.oneof(wellFormed, damaged), async (line) => {
        for (const name of run(line)) {
          const action = await actionOn(bash(line), { mode: 'full', rules: { bash: { [`${name} *`]: 'deny' } } })
          expect(action, `${name} ran`).not.toBe('allow')
          seen[action]++
        }
      }),
      { seed: Number(process.env.PROPERTY_SEED ?? 1), numRuns: RUNS },
    )
    // Asking about everything would pass too, as would lines that run nothing.
    expect(seen.deny).toBeGreaterThan(Math.max(RUNS / 3, seen.ask * 2))
  },
)
