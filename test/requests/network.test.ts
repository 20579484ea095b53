import { once } from 'node:events'
import { existsSync, readdirSync, truncateSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { judge } from '../../src/engine/policy/judge'
import { plainHost } from '../../src/system/addresses'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { needs } from '../support/needs'
import { createWorld, writeFiles } from '../support/world'
import { ALLOW, after, bash, DENY, playbook, read, stage, write } from './playbook'

// Judging makes no connection and no look-up.
test.for([
  [{ '*': 'allow' }, 'a.example', 443, [], 'ask'],
  [{ network: { '*.example': 'allow' } }, 'a.example', 443, ['203.0.113.1'], 'allow'],
  [{ network: { '*.a.example': 'allow' } }, 'a.example', 443, [], 'ask'],
  [{ network: { '*.example': 'allow', 'A.example:22': 'deny' } }, 'a.example', 22, [], 'deny'],
  [{ network: { '*': 'deny', 'https://a.example/': 'allow' } }, 'a.example', 443, ['203.0.113.1'], 'allow'],
  [{ network: { '*': 'allow', '203.0.113.*': 'deny' } }, 'a.example', 443, ['203.0.113.1'], 'deny'],
  [{ network: 'allow' }, 'a.example', 443, ['10.0.0.1'], 'deny'],
  [{ network: 'allow' }, 'fe80::1', 80, ['fe80::1'], 'deny'],
  [{ network: { '10.*': 'allow' } }, '10.0.0.1', 80, ['10.0.0.1'], 'deny'],
  [{ network: { 'a.example': 'allow', '10.0.0.1': 'allow' } }, 'a.example', 443, ['10.0.0.1'], 'allow'],
  [{ network: { '10.0.0.1': 'allow' } }, 'a.example', 443, ['10.0.0.1'], 'ask'],
  [{ network: { '[::1]:81': 'allow' } }, '::1', 81, ['::1'], 'allow'],
  [{ network: { '[::1]:81': 'allow' } }, '::1', 82, ['::1'], 'ask'],
])('under %j, %s:%i at %j is: %s', async ([rules, host, port, addresses, action]) => {
  const policy = { mode: 'auto', sets: [{ name: 'your config', rules, mayAllow: true }], grants: [] }
  expect((await judge({ tool: 'network', kind: 'network', host, port, addresses }, policy)).action).toBe(action)
})

test('a host has one spelling', () => {
  expect(['2130706433', '0x7f.1', '[::ffff:127.0.0.1]', '::ffff:7f00:1'].map(plainHost)).toEqual(
    Array(4).fill('127.0.0.1'),
  )
  expect(['A.Example.', '*.example'].map(plainHost)).toEqual(['a.example', undefined])
})

async function serve(address = '127.0.0.1') {
  const seen = []
  const server = createServer((request, response) => {
    seen.push(request.url)
    response.end(`served ${request.url}\n`)
  }).listen(0, address)
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return { seen, server, port: server.address().port }
}

const AUTO = { config: { mode: 'auto' } }
const texts = (app, count) => Array.from({ length: count }, (_, step) => app.results('go', step)[0].text)

describe.runIf(needs.bubblewrap)('in the sandbox', () => {
  test('a new host raises one card for a command, and a refusal names the host', async () => {
    const { seen, port } = await serve()
    const get = (path, flags = '') => `curl -s ${flags} --noproxy '' http://127.0.0.1:${port}/${path}`
    const go = [
      bash(`${get('a')} & ${get('b', '-p')}; wait; ${get('c')}`),
      bash(`${get('denied')} >/dev/null | tail`),
      bash(get('unattended')),
      bash(get('always')),
      // Spelled out by now, so a program that uses no proxy for this machine gets there too.
      bash(`curl -s http://localhost:${port}/direct`),
    ]
    const app = await stage({ go }, AUTO)
    const key = await app.start()
    let last = 0
    for (const answer of [ALLOW, DENY, { kind: 'unattended' }, { ...ALLOW, remember: 'always' }]) {
      const { requests } = await app.untilTree(key, (tree) => tree.settled && tree.requests.length > 0 && tree)
      expect(requests).toMatchObject([{ ask: { grants: [{ tool: 'network', pattern: `127.0.0.1:${port}` }] } }])
      expect(seen).toHaveLength(last)
      last = 3
      await app.answer(requests[0], answer)
    }
    await app.ended(key)
    expect(seen.sort()).toEqual(['/a', '/always', '/b', '/c', '/direct'])
    const [, denied, unattended] = texts(app, 3)
    expect(denied).toMatch(new RegExp(`Exit code 0.*blocked a connection to 127.0.0.1:${port}. The person denied`, 's'))
    expect(unattended).toContain('nobody is there')
  })

  test('a name that leads to this machine is refused, and a card stops the clock and goes with its command', async () => {
    const { seen, port } = await serve()
    const curl = (host) => bash(`curl -s -m 1 --noproxy '' http://${host}:${port}/`, { timeoutSeconds: 0.7 })
    const config = { mode: 'auto', permission: { network: { localhost: 'allow' } } }
    const app = await stage({ go: [curl('localhost'), curl('127.0.0.1')] }, { config })
    const { requests } = await app.ended(await app.start())
    const [named, waiting] = texts(app, 2)
    expect(named).toMatch(/localhost leads to .*127\.0\.0\.1.*spells out/)
    expect(waiting).toMatch(/Exit code 28.*still waiting for approval/s)
    expect([requests, seen]).toEqual([[], []])
  })

  test("a job's card holds up no work, and its connection is refused when the run ends", async () => {
    const { seen, port } = await serve()
    const asked = gate()
    const job = bash(`curl -s --noproxy '' http://127.0.0.1:${port}/ >page; sleep 600`, { background: true })
    const app = await stage({ go: [job, after(asked, 'done')] }, AUTO)
    const key = await app.start()
    await app.cards(key)
    expect((await app.tree(key)).runs[0].status).toBe('running')
    asked.open()
    await expect.poll(() => app.world.read('page')).toContain('The run ended before the person answered')
    expect([(await app.tree(key)).requests, seen]).toEqual([[], []])
  })

  test("connections go on through the person's proxy unless NO_PROXY names the host, and settings come without tokens", async () => {
    const upstream = await serve()
    const target = await serve()
    const url = `http://127.0.0.2:${target.port}/`
    const direct = await serve('127.0.0.3')
    const exempt = `http://127.0.0.3:${direct.port}/`
    const world = await createWorld({
      script: playbook({
        go: [
          bash(`curl -s ${url} ${exempt}; h=~; cat $h/.yarnrc.yml $h/.npmrc $h/.config/pip/pip.conf $h/certs/ca.pem`),
        ],
      }),
      config: { mode: 'auto', permission: { network: { '127.0.0.2': 'allow', '127.0.0.3': 'allow' } } },
    })
    onTestFinished(() => world.close())
    world.env.http_proxy = `http://127.0.0.1:${upstream.port}`
    world.env.NO_PROXY = 'intranet.example, 127.0.0.3'
    writeFiles(world.userHome, {
      '.npmrc': `\uFEFF@auth:registry=${url}\r\n//127.0.0.2/:_authToken=hush\r\n; old=hush\r\n_auth = hush\r\ncafile=~/certs/ca.pem\r\n`,
      '.config/pip/pip.conf': `[global]\nindex-url = ${url.replace('//', '//me:hush@')}simple\n`,
      '.yarnrc.yml': 'npmAuthToken: >-\n  hush\n',
      'certs/ca.pem': 'a certificate',
    })
    const app = await connect(world)
    const key = await app.start()
    await app.settled(key)
    const { text } = (await app.history(key)).find(({ role }) => role === 'result')
    for (const part of [`served ${url}`, `@auth:registry=${url}`, `index-url = ${url}simple`, 'a certificate'])
      expect(text).toContain(part)
    expect(text).not.toMatch(/hush|redacted/)
    expect([upstream.seen, target.seen, direct.seen]).toEqual([[url], [], ['/']])
  })

  test("a run's commands and tools share a home, a temp folder and a loopback, unasked @slow", async () => {
    const name = `/tmp/log-${crypto.randomUUID()}`
    const server = `node -e 'http.createServer((q, r) => r.end("hello")).listen(4711)'`
    const go = [
      bash(`mkdir ~/.tool && echo kept >~/.tool/a; echo one >${name}; echo two >$TMPDIR/b; echo $TMPDIR/b`),
      (request) => read(request.results[0].text.split('\n')[0]),
      read(name),
      write(`${name}.new`, 'three\n'),
      bash(server, { background: true }),
      bash(`until curl -s localhost:4711; do sleep 0.05; done; cat ~/.tool/a ${name}.new`),
      call('fetch', { url: 'http://localhost:4711/' }),
      bash('touch /etc/a 2>&1 | tail'),
    ]
    const app = await stage({ go }, AUTO)
    expect((await app.play('go')).requests).toEqual([])
    const [, two, one, , , shared, page, blocked] = texts(app, 8)
    expect([two, one, page]).toEqual([expect.stringContaining('two'), expect.stringContaining('one'), 'hello'])
    expect(shared).toContain('hellokept\nthree')
    expect(blocked).toMatch(/Exit code 0.*ran in the sandbox/s)
    expect([join(app.world.userHome, '.tool'), `${name}.new`].filter(existsSync)).toEqual([])
  })

  test("a read-only run writes in a copy, which follows the project's changes", async () => {
    const files = { a: 'one\n', gone: '', 'src/b': 'old\n', '.env': 'KEY=4f9a2c71d0', 'node_modules/p/i': 'package\n' }
    const go = [
      bash(
        'mkdir coverage node_modules/.cache; echo built >coverage/c; echo mine >a; cat .env node_modules/p/i; touch node_modules/p/j',
      ),
      () => {
        writeFiles(app.world.project, { 'src/b': 'new\n' })
        return bash('ln -s ../a link; cat coverage/c a src/b')
      },
      bash('cat a'),
    ]
    const app = await stage({ go }, { files, config: { mode: 'read-only' } })
    await app.play('go')
    const [first, second, look] = texts(app, 3)
    expect(first).toMatch(/Permission denied\npackage\n.*Read-only file system.*throw-away copy/s)
    expect(second).toMatch(/^built\nmine\nnew\n/)
    expect(look).toBe('one\n\n[Exit code 0]')
    expect(readdirSync(app.world.project, { recursive: true })).toHaveLength(8)
  })

  test("a read-only run's copy shares Python environments read-only, and a project of over 1 GB gets none", async () => {
    const files = { 'env/pyvenv.cfg': 'home = /usr\n', 'data.bin': '' }
    const go = [
      bash('cat env/pyvenv.cfg; touch made env/a; ls made'),
      () => {
        // Sparse, so it takes no space.
        truncateSync(join(app.world.project, 'data.bin'), 2 ** 30 + 1)
        return bash('touch ~/a $TMPDIR/a && echo elsewhere; touch made')
      },
    ]
    const app = await stage({ go }, { files, config: { mode: 'read-only' } })
    await app.play('go')
    const [small, large] = texts(app, 2)
    expect(small).toMatch(/^home = \/usr\n.*env\/a.*Read-only file system\nmade\n/)
    expect(large).toMatch(/^elsewhere\n.*Read-only file system.*too large for a throw-away copy/s)
    expect(readdirSync(app.world.project, { recursive: true })).toHaveLength(3)
  })
})
