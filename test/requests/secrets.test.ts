import { execFileSync } from 'node:child_process'
import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { copiesIn } from '../worktrees/scene'
import { ALLOW, bash, child, playbook, read, together, write } from './playbook'

/** Every made-up secret has this in it, so that one search finds any of them, and any half of one. */
const TELLTALE = /q7z/
const secret = (name) => `q7z4k9x2${name}8w3v6q7z`
const ENV = {
  GITHUB_TOKEN: secret('github'),
  DATABASE_URL: `postgres://app:${secret('database')}@db.example/app`,
  XAI_API_KEY: secret('provider'),
  NODE_ENV: 'production',
}

async function open(plays, { config = {}, files = {} } = {}) {
  const world = await testWorld({ script: playbook(plays), config, files })
  const app = await connect(world, { env: { ...world.env, ...ENV } })
  const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.com']
  const git = (...args) => execFileSync('git', [...identity, ...args], { cwd: world.project, env: world.env })
  return {
    ...app,
    world,
    git,
    commit(files) {
      writeFiles(world.project, files)
      git('add', '-A')
      git('commit', '-qm', 'change')
    },
    play: async (cue) => app.settled(await app.start(cue)),
    results: (cue, step = 0) =>
      world.server.requests.findLast((one) => one.cue === cue && one.step === step + 1).results.map(({ text }) => text),
    leaks: () =>
      world.server.requests.flatMap(({ raw }) => raw.match(new RegExp(`.{0,60}${TELLTALE.source}.{0,30}`)) ?? []),
  }
}

test('a command that nobody approved has no secret in its environment', async () => {
  skipWithout('sandbox')
  const probe = together(bash('env'), bash('p=/proc; cat $p/*/environ | rev'), bash('echo "<$GITHUB_TOKEN>"'))
  const app = await open({ go: [child('look', { agent: 'explore' })], look: [probe] })
  await app.play('go')
  const [env, processes, token] = app.results('look')
  expect(env).toContain('NODE_ENV=production')
  expect(env).not.toMatch(/GITHUB_TOKEN|DATABASE_URL/)
  expect(processes).not.toContain('z7q')
  expect(token).toContain('<>')
})

test("sandbox.env passes a variable, and counts only in the person's own config", async () => {
  skipWithout('sandbox')
  const app = await open(
    { go: [bash('env')] },
    {
      config: { mode: 'auto', sandbox: { env: ['GITHUB_TOKEN', 'XAI_API_KEY'] } },
      files: { '.offshoot/config.json': JSON.stringify({ sandbox: { env: ['DATABASE_URL'] } }) },
    },
  )
  const { project } = app.world
  await app.call('setTrust', { project, trusted: true })
  await app.play('go')
  expect(app.results('go')[0]).toContain('GITHUB_TOKEN=[redacted]')
  expect(app.results('go')[0]).not.toMatch(/DATABASE_URL|XAI_API_KEY/)
  expect((await app.call('settings', { project })).ignored).toEqual(['sandbox.env'])
})

test.each([
  ['full access', { mode: 'full' }],
  ['a rule', { permission: { bash: { 'printenv *': 'allow' } } }],
  ['a rule, in the sandbox', { mode: 'auto', permission: { bash: { 'printenv *': 'allow' } } }],
  ['an answer', {}],
])('a command approved by %s gets the secret, and shows it', async (how, config) => {
  skipWithout('sandbox')
  const app = await open({ go: [bash('printenv GITHUB_TOKEN | tail -1')] }, { config })
  const run = await app.start()
  if (how === 'an answer') await app.answer((await app.settled(run)).requests[0], ALLOW)
  await app.untilTree(run, ({ runs }) => runs[0].endedAt)
  expect(app.results('go')[0]).toContain(ENV.GITHUB_TOKEN)
})

test.each(['printenv GITHUB_TOKEN', 'cp a b; printenv GITHUB_TOKEN'])(
  'a grant for `%s` counts as approval',
  async (line) => {
    const app = await open({ go: [bash(line), bash(line)] }, { files: { a: '' } })
    const run = await app.start()
    await app.answer((await app.settled(run)).requests[0], { ...ALLOW, remember: 'conversation' })
    await app.untilTree(run, ({ runs }) => runs[0].endedAt)
    expect(app.results('go', 1)[0]).toContain(ENV.GITHUB_TOKEN)
  },
)

test('an allowed command does not vouch for what runs beside it', async () => {
  skipWithout('sandbox')
  const lines = [
    'git --version; env',
    'git --version; echo $GITHUB_TOKEN',
    'git --version; cat log',
    'git --version; cat <log',
  ]
  const app = await open(
    { go: [together(...lines.map((line) => bash(line)))] },
    { config: { mode: 'auto', permission: { bash: { 'git --version': 'allow' } } }, files: { log: ENV.GITHUB_TOKEN } },
  )
  await app.play('go')
  expect(app.results('go').filter((text) => text.includes('git version'))).toHaveLength(4)
  expect(app.leaks()).toEqual([])
})

test('what git knows is redacted, also if only an old commit or a nested repository holds it', async () => {
  skipWithout('sandbox')
  const probes = [
    ...['git log -p', 'git remote -v', 'git config --list'],
    ...['git -C vendor/lib log -p', 'git log -p | base64'],
  ]
  const app = await open({
    go: [child('look', { agent: 'explore' })],
    look: [together(...probes.map((line) => bash(line)), read('.git/config'))],
    again: [bash('git log -p')],
  })
  app.git('init', '-q')
  app.commit({ 'api/.env': `PORT=3000\nNODE_ENV=production\nSTRIPE=${secret('old')}\nDB_PASSWORD=sunshine\n` })
  app.commit({ 'api/.env': 'PORT=3000\n', 'prod.env': `export API_KEY="${secret('prod')}" # live\r\n`, a: 'sunshine' })
  app.git('rm', '-q', 'prod.env')
  app.commit({ '.gitignore': 'vendor' })
  app.git('remote', 'add', 'origin', `https://me:${secret('remote')}@git.example/a.git`)
  app.git('config', 'github.token', secret('config'))
  writeFiles(app.world.project, { 'vendor/lib/.envrc': `export TOKEN=${secret('nested')}` })
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'a'],
    ['rm', '-q', '.envrc'],
  ])
    app.git('-C', 'vendor/lib', ...args)
  await app.play('go')

  const [log, remotes, , nested, encoded, config] = app.results('look')
  for (const line of ['+PORT=3000', '+NODE_ENV=production', '+STRIPE=[redacted]', '+sunshine'])
    expect(log).toContain(line)
  expect(log).not.toContain('=sunshine')
  for (const text of [remotes, config]) expect(text).toContain('https://me:[redacted]@git.example/a.git')
  expect(nested).toContain('TOKEN=[redacted]')
  expect(encoded).toContain('[redacted]')

  app.commit({ '.env': `TOKEN=${secret('later')}` })
  app.commit({ '.env': '' })
  await app.play('again')
  expect(app.results('again')[0]).toContain('+TOKEN=[redacted]')
  expect(app.leaks()).toEqual([])
})

test.runIf(needs.bubblewrap)("a script that nobody approved finds no credential in git's settings", async () => {
  const app = await open({ go: [bash('git config --list | rev; git status -s')] }, { config: { mode: 'auto' } })
  app.git('init', '-q')
  app.commit({ '.env': 'PORT=3000' })
  app.git('remote', 'add', 'origin', `https://${secret('remote')}@git.example/a.git`)
  app.git('config', '--global', 'github.token', secret('config'))
  await app.play('go')
  const shown = [...app.results('go')[0]].reverse().join('')
  expect(shown).toContain('remote.origin.url=https://[redacted]@git.example/a.git')
  expect(shown).toContain('github.token=[redacted]')
  expect(shown).not.toMatch(TELLTALE)
})

test('a value is redacted wherever a copy lies, also if clipping or colours split it', async () => {
  skipWithout('sandbox')
  const value = secret('file')
  const files = {
    '.env': `SESSION_SECRET=${value}\n`,
    log: `a ${value} b ${ENV.GITHUB_TOKEN} c ${value.slice(0, 10)}\x1b[31m${value.slice(10)}\x1b[0m\n`,
    wide: `a${'-'.repeat(492)}${value}\n${'-'.repeat(1995)}${value}\n`,
    long: `${'-'.repeat(14_995)}${value}${'-'.repeat(9000)}${value}${'-'.repeat(29_995)}`,
  }
  const job = (request) => {
    const id = /job-\d+/.exec(request.messages.map(({ text }) => text).join())[0]
    return call('bash', { job: id })
  }
  const app = await open(
    {
      go: [
        together(
          read('log'),
          read('wide'),
          call('grep', { pattern: '^a' }),
          bash('grep --color=always k9x log'),
          bash('cat long'),
        ),
        bash('cat log; until test -e more; do sleep 0.02; done; cat log; touch printed; sleep 600', {
          background: true,
        }),
        bash('touch more; until test -e printed; do sleep 0.02; done'),
        job,
      ],
    },
    { config: { mode: 'auto' }, files },
  )
  await app.play('go')
  // Of long output, the middle is in the file that the last line names.
  const whole = (text) =>
    text.includes('read or grep this file') ? readFileSync(text.split('\n').at(-1), 'utf8') : text
  for (const text of [...app.results('go'), ...app.results('go', 1), ...app.results('go', 3)].map(whole)) {
    expect(text).toContain('[redacted]')
    expect(text).not.toMatch(TELLTALE)
  }
  expect(app.leaks()).toEqual([])
  expect(readFileSync(join(app.world.home, 'offshoot.db-wal'), 'latin1')).not.toMatch(TELLTALE)
})

test('secret files ask, are left out of searches, and are never copied', async () => {
  skipWithout('sandbox')
  const files = {
    '.envrc': `export A=${secret('a')}`,
    'prod.env': `B=${secret('b')}`,
    '.npmrc': `//registry.example/:_authToken=${secret('c')}`,
    'lib/.npmrc': 'save-exact=true',
    'a.js': 'process.env.A',
  }
  const app = await open(
    {
      go: [
        together(
          call('grep', { pattern: '=' }),
          call('find', { pattern: '*' }),
          bash('grep -c process.env a.js; touch b'),
        ),
      ],
      ask: [together(...['.envrc', 'prod.env', '.npmrc', 'lib/.npmrc'].map(read))],
    },
    { config: { mode: 'auto' }, files },
  )
  await app.play('go')
  const [found, listed, counted] = app.results('go')
  expect([found, counted]).toEqual(['lib/.npmrc:1:save-exact=true', '1\n\n[Exit code 0]'])
  expect(listed).toContain('3 files left out')
  const copies = copiesIn(app.world)
  expect(copies).toContain('save-exact=true')
  expect(copies).not.toMatch(TELLTALE)

  const run = await app.start('ask')
  const { requests } = await app.untilTree(run, (view) => view.requests.length === 3 && view)
  for (const request of requests) await app.answer(request, ALLOW)
  await app.untilTree(run, ({ runs }) => runs[0].endedAt)
  expect(
    app
      .results('ask')
      .join()
      .match(/q7z4k9x2/g),
  ).toHaveLength(3)
})

test('a placeholder key is an ordinary word, and a real key is redacted only in free text', async () => {
  skipWithout('sandbox')
  const world = await testWorld({ files: { notes: 'start lm-studio' }, serverOptions: { keyless: true } })
  const { server } = world
  server.script = playbook({ go: [together(read('notes'), write('new', 'lm-studio'))] })
  const providers = {
    'lm-studio': { ...server.provider(), apiKey: 'lm-studio' },
    'lab-7f3a9c2e': { ...server.provider(), apiKey: 'lab-7f3a9c2e' },
  }
  world.writeConfig({ mode: 'auto', model: 'lm-studio/m', providers })
  const app = await connect(world)
  const run = await app.start('use lm-studio, not lab-7f3a9c2e\ngo', { model: 'lm-studio/m' })
  await app.settled(run)
  expect(server.requests.at(-1).raw).toContain('use lm-studio, not [redacted]')
  expect(server.requests.at(-1).results[0].text).toContain('start lm-studio')
  expect(world.read('new')).toBe('lm-studio')
  await app.call('configure', { run, model: 'lab-7f3a9c2e/m' })
  expect((await app.tree(run)).runs[0].profile.model).toBe('lab-7f3a9c2e/m')
})

test('copies and kin of secret files are left out of searches, and instructions lose their passwords', async () => {
  skipWithout('sandbox')
  const names = ['.env~', 'prod.env.bak', '.flaskenv', '.aws/credentials', 'secrets.yaml', 'terraform.tfvars']
  const files = {
    ...Object.fromEntries(names.map((name, index) => [name, `A_TOKEN=${secret(index)}`])),
    'plain.tfvars': 'A_SIZE=t3.micro',
    'AGENTS.md': `Use postgres://app:${secret('agents')}@db.example/app`,
  }
  const app = await open(
    { go: [together(call('grep', { pattern: '^A_' }), bash('grep -rhs A_ . | wc -l'))] },
    { files },
  )
  await app.play('go')
  expect(app.results('go')[0]).toBe('plain.tfvars:1:A_SIZE=t3.micro')
  expect(app.results('go')[1]).toMatch(/^1\n/)
  expect(app.leaks()).toEqual([])
})

const COPIED = { '.env': `STRIPE_KEY=${secret('copy')}`, 'c.js': `a\nuse('${secret('copy')}')\n` }

test('a redacted result says how to ask for the real text, and an unapproved edit stores no secret', async () => {
  skipWithout('sandbox')
  const app = await open(
    {
      go: [read('c.js'), call('edit', { path: 'c.js', old: 'a\n', new: 'b\n' })],
      ask: [call('read', { path: 'c.js', unredacted: true })],
    },
    { config: { mode: 'auto' }, files: COPIED },
  )
  await app.play('go')
  expect(app.results('go')[0]).toMatch(/\n\[Secrets .* unredacted: true, which asks the person\.]$/)
  expect(app.world.read('c.js')).toBe(COPIED['c.js'].replace('a', 'b'))
  expect(readFileSync(join(app.world.home, 'offshoot.db-wal'), 'latin1')).not.toMatch(TELLTALE)

  const run = await app.start('ask')
  await app.answer((await app.settled(run)).requests[0], ALLOW)
  await app.untilTree(run, ({ runs }) => runs[0].endedAt)
  expect(app.results('ask')[0]).toContain(secret('copy'))
})

test("the mark gets into a file only as the run's own word", async () => {
  skipWithout('sandbox')
  const mask = "const mask = (k, v) => (/password/.test(k) ? '[redacted]' : v)"
  const app = await open(
    {
      fresh: [
        together(write('own.js', "const MASK = '[redacted]'"), bash("echo 'say [redacted]' > own.txt")),
        together(write('c.js', "a\nuse('[redacted]')\n"), write('key.js', "apiKey = '[redacted]'")),
      ],
      go: [
        read('c.js'),
        together(
          bash("cat > c.js <<'E'\nuse('[redacted]')\nE"),
          bash("sed -i 's/use.*/\\[redacted\\]/' c.js"),
          write('moved.js', "use('[redacted]')"),
          write('log.js', mask),
          bash("grep -cF '[redacted]' own.js"),
        ),
      ],
    },
    { config: { mode: 'auto' }, files: COPIED },
  )
  await app.play('fresh')
  await app.play('go')
  const refused = (results) => results.map((text) => text.includes('stands for a secret'))
  expect(refused(app.results('fresh', 1))).toEqual([true, true])
  expect(refused(app.results('go', 1))).toEqual([true, true, true, false, false])
  expect(['c.js', 'own.js', 'own.txt', 'log.js'].map((name) => app.world.read(name))).toEqual([
    COPIED['c.js'],
    "const MASK = '[redacted]'",
    'say [redacted]\n',
    mask,
  ])
})

test.each(['ask', 'auto', 'read-only'])(
  'in %s, showing history in pieces asks once it holds a secret',
  async (mode) => {
    skipWithout('sandbox')
    const pieces = [bash('git grep -o "=...." HEAD'), bash('git log -p | cut -c1-20')]
    const app = await open(
      { before: [together(...pieces)], whole: [bash('git log -p | head -40')], go: [together(...pieces)] },
      { config: { mode } },
    )
    app.git('init', '-q')
    app.commit({ a: 'a' })
    expect((await app.play('before')).requests).toEqual([])
    app.commit({ 'prod.env': `TOKEN=${secret('old')}` })
    await app.play('whole')
    expect(app.results('whole')[0]).toContain('+TOKEN=[redacted]')
    const { requests } = await app.untilTree(await app.start('go'), (view) => view.requests.length === 2 && view)
    for (const { ask } of requests) expect(ask.why).toContain('Git holds a secret file')
    expect(app.leaks()).toEqual([])
  },
)

test('no part of a secret shows where endless output was cut', async () => {
  skipWithout('sandbox')
  // The first cut splits a token, and the second takes the heading off a private key.
  const script = `const fill = (bytes) => (' '.repeat(999) + '\\n').repeat(bytes / 1000)
    const key = ('q7z' + 'Ab1'.repeat(32) + '\\n').repeat(20)
    const start = fill(1999000) + ' '.repeat(980) + 'ghp_' + 'q7z1'.repeat(9)
    process.stdout.write(start + fill(9000) + '-----BEGIN PRIVATE KEY-----\\n' + key + fill(5999000))`
  const app = await open({ go: [bash('node print.cjs')] }, { config: { mode: 'auto' }, files: { 'print.cjs': script } })
  await app.play('go')
  const saved = readFileSync(app.results('go')[0].split('\n').at(-1), 'utf8')
  expect(saved.trim().replace(/\s+/g, ' ')).toMatch(/^\[… 13\d,\d+ bytes are missing here …]$/)
  expect(app.leaks()).toEqual([])
})

test("a script's result waits for the search of history, which is made only once", async () => {
  skipWithout('sandbox')
  const world = await testWorld({
    script: playbook({ go: [bash('sh show.sh')] }),
    config: { mode: 'auto' },
    files: { '.env': `TOKEN=${secret('old')}`, 'show.sh': 'git show HEAD~:.env' },
  })
  const run = (line) => execFileSync('sh', ['-c', line], { cwd: world.project, env: world.env, encoding: 'utf8' })
  const commit = 'git -c user.name=a -c user.email=a@example.com commit -qam a'
  run(`git init -q; git add .; ${commit}; rm .env; ${commit}`)
  // A git that notes the commits that are searched, and is slow if there are any.
  const [bin, real] = [join(world.userHome, 'bin'), run('command -v git').trim()]
  const slow = `[ "$3" = rev-list ] || exec ${real} "$@"
    ${real} "$@" > ${bin}/now; cat ${bin}/now >> ${bin}/searched; [ -s ${bin}/now ] && /bin/sleep 2.3; cat ${bin}/now`
  writeFiles(bin, { git: `#!/bin/sh\nPATH=/usr/bin:/bin\n${slow}` })
  chmodSync(join(bin, 'git'), 0o755)
  for (let start = 0; start < 2; start++) {
    const app = await connect(world, { env: { ...world.env, PATH: `${bin}:${world.env.PATH}` } })
    await app.settled(await app.start('go'))
    expect(world.server.requests.at(-1).results[0].text).toContain('TOKEN=[redacted]')
    await app.engine.close()
  }
  expect(readFileSync(join(bin, 'searched'), 'utf8').trim().split('\n')).toHaveLength(2)
})
