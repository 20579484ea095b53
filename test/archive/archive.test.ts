import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import MarkdownIt from 'markdown-it'
import { expect, onTestFinished, test, vi } from 'vitest'
import { bash, child, children, fork, playbook, read, stage } from '../requests/playbook'
import { cli, cliJson, testWorld } from '../support/cli'
import { connect } from '../support/engine'

const TREE = { go: [children(['a', 'b']), 'The guide.'], a: [read('notes.md'), fork('rival'), 'Found **one**.'] }
const files = { 'notes.md': 'a note\n' }

async function exported(app, key, change = (archive) => archive) {
  const file = join(app.world.root, 'export.json')
  const archive = JSON.parse(await app.call('exportRun', { run: key, format: 'json' }))
  writeFileSync(file, JSON.stringify(change(archive) ?? archive))
  return file
}

test('a tree exported by the CLI is imported whole into another store, and goes on there', async () => {
  const here = await testWorld({ script: playbook(TREE), files })
  await cli(here, ['run', 'go'])
  const [{ id }] = await cliJson(here, 'list')
  const file = join(here.root, 'tree.json')
  writeFileSync(file, `\uFEFF${(await cli(here, ['export', id, '--format', 'json'])).stdout.replaceAll('\n', '\r\n')}`)

  const there = await testWorld({ script: playbook({ more: [child('c')] }) })
  const copy = (await cli(there, ['import', file])).stdout.trim()
  const markdown = async (world, run) => (await cli(world, ['export', run])).stdout
  expect(await markdown(there, copy)).toBe(await markdown(here, id))
  expect(await markdown(there, copy)).toMatch(/The guide\..*## a \(s1\).*Found \*\*one\*\*.*## a~1 \(s3\)/s)
  expect(await cliJson(there, 'usage')).toMatchObject({ runs: 0, costUsd: 0 })
  expect(await cliJson(there, 'search', 'guide')).toMatchObject([{ run: copy }])

  expect(await cli(there, ['run', '--conversation', copy, 'more'])).toMatchObject({ code: 0, stdout: 'more done\n' })
  expect(there.server.requests[0].text).toContain('Found **one**.')
  expect(there.server.requests.at(-1).last).toContain('[c] s4 completed')
})

test('an export fetches and runs nothing, and holds no key', async () => {
  const hostile = [
    '![a](http://127.0.0.1:1/a)',
    '![b][r]',
    '<img src="http://127.0.0.1:1/c">',
    '<script>1</script>',
    '[d](javascript:1)',
  ]
  const app = await stage(
    {
      go: [
        ...hostile.map((text) => ({ text, ...child('a', { label: text }) })),
        { text: '```', ...read('x.md') },
        '[r]: http://127.0.0.1:1/b',
      ],
      a: [`\`\`\`\n${hostile[0]}\n\`\`\``],
    },
    { files: { 'x.md': `\`\`\`\n${hostile.join('\n')}` } },
  )
  const { key } = await app.play(`go\nmy key is ${app.server.key}`)
  const [html, md, json] = await Promise.all(
    ['html', 'md', 'json'].map((format) => app.call('exportRun', { run: key, format })),
  )
  for (const page of [html, new MarkdownIt({ html: true }).render(md)]) {
    expect(page).toContain('127.0.0.1:1/c')
    expect(page).not.toMatch(/<img|<script|href="javascript/)
  }
  expect(html + md + json).not.toContain(app.server.key)
})

test('an import brings no rights, and its unfinished calls are closed', async () => {
  const app = await stage({ go: [bash('touch one')], again: [bash('touch two')] })
  const { key } = await app.play('go')
  const file = await exported(app, key, ({ runs: [run] }) => {
    Object.assign(run, { mode: 'full', root: '/', cwd: '/' })
    Object.assign(run.profile, { userWritten: true, rules: { bash: 'allow' } })
  })
  const copy = await app.call('importRun', { file })
  expect((await app.tree(copy)).runs).toMatchObject([{ status: 'cancelled', cwd: app.world.project }])
  await app.call('send', { run: copy, text: 'again' })
  expect(await app.cards(copy)).toMatchObject([{ ask: { access: { command: 'touch two' } } }])
  expect(app.sent('again').text).toContain('Outcome unknown')
})

test.each([
  ['another kind of file', () => ({ name: 'x' }), /not a JSON export.*format/],
  ['a newer version', (archive) => ({ ...archive, version: 2 }), /newer Offshoot/],
  ['a missing message', (archive) => void archive.messages.splice(1, 1), /damaged: message \d+ is missing/],
  [
    'a run that is its own parent',
    (archive) => void Object.assign(archive.runs[1], { parent: archive.runs[1].key }),
    /damaged/,
  ],
])('%s is refused, and nothing is imported', async (_, change, error) => {
  const app = await stage(TREE, { files })
  const file = await exported(app, (await app.play('go')).key, change)
  await expect(app.call('importRun', { file })).rejects.toThrow(error)
  expect(await app.call('storage', {})).toMatchObject({ conversations: 1 })
})

test('an export is written to a file, or refused with the cause', async () => {
  const app = await stage({})
  const { key } = await app.play('hello <b>')
  const file = join(app.world.root, 'out.html')
  await app.call('exportRun', { run: key, format: 'html', file })
  expect(readFileSync(file, 'utf8')).toContain('<h1>hello &lt;b&gt;</h1>')
  await expect(app.call('exportRun', { run: key, format: 'md', file: join(file, 'x') })).rejects.toThrow(
    /could not be written/,
  )
})

/** The conversations that are left once a new engine has pruned `last`. */
async function keptAfterPruning(world, last) {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  onTestFinished(() => void vi.useRealTimers())
  const later = await connect(world, { warm: false })
  vi.advanceTimersByTime(60_000)
  return later.until(async () => {
    const keys = (await later.call('overview', {})).conversations.map(({ key }) => key)
    return !keys.includes(last) && keys
  })
}

test('pruning deletes only old conversations that are at rest and not pinned', async () => {
  const app = await stage({ asks: [bash('touch x')] }, { config: { history: { keepDays: 30 } } })
  const [old, pinned, waiting, recent] = await Promise.all(
    ['old', 'pinned', 'asks', 'recent'].map((cue) => app.play(cue)),
  )
  await app.call('organize', { run: pinned.key, pinned: true })
  await app.engine.close()
  const store = new Sqlite(join(app.world.home, 'offshoot.db'))
  store
    .prepare("UPDATE runs SET updated_at = 0, data = json_set(data, '$.startedAt', 0) WHERE key != ?")
    .run(recent.key)
  store.close()

  const left = await keptAfterPruning(app.world, old.key)
  expect(left.sort()).toEqual([pinned.key, waiting.key, recent.key].sort())
})

test('the days until pruning count from an import, a fork or an unpinning', async () => {
  const app = await stage({}, { config: { history: { keepDays: 30 } } })
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 100 * 86_400_000, shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  const [unpinned, old] = [await app.play('unpinned'), await app.play('old')]
  await app.call('organize', { run: unpinned.key, pinned: true })
  vi.useRealTimers()
  await app.call('organize', { run: unpinned.key, pinned: false })
  const imported = await app.call('importRun', { file: await exported(app, unpinned.key) })
  const forked = await app.call('fork', { run: old.key })
  await app.engine.close()

  expect((await keptAfterPruning(app.world, old.key)).sort()).toEqual([unpinned.key, imported, forked].sort())
})
