// All that version 0.1.0 kept for one person and project, as an archive. The real build of commit 120b6f5 made it:
//   RELEASED=path/to/its/built/checkout npm run test:unit -- test/reliability/upgrade.test.ts
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { spawn } from 'node-pty'
import { expect } from 'vitest'
import { envOf, testWorld } from '../support/cli'
import { call, startModelServer } from '../support/model-server'
import { writeFiles } from '../support/world'
import { bash, isolated, lines, play, write } from '../worktrees/scene'
import { replaceInStore, storeOf } from './store-file'

const ARCHIVE = join(import.meta.dirname, 'fixtures/version-0.1.0.tar.gz')
const ROOT = '/tmp/offshoot-fixture'
export const IMAGE = {
  mediaType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==',
}

const steps = [
  { id: 'list', task: '#scout' },
  { id: 'sum', task: '#scout', needs: ['list'] },
]
const replyTo = play({
  survey: [
    call('subagent', { task: '#scout', agent: 'scout' }),
    call('subagent', { task: '#scout', fork: true }),
    call('workflow', { name: 'pair', steps }),
    'The pantry has marmalade.',
  ],
  scout: [call('read', { path: 'a.txt' }), 'Found a quince.'],
  aside: ['And some chutney.'],
  grant: [bash('touch granted.log')],
  edit: [
    call('read', { path: 'dos.txt' }),
    call('edit', { path: 'dos.txt', old: 'two', new: 'zwei' }),
    write('new/deep/b.txt', 'b\n'),
  ],
  command: [bash("chmod 700 run.sh; rm -r old; printf '\\0\\377' >> blob.bin; ln -sf dos.txt link")],
  regret: [write('regret.txt', 'regret\n')],
  isolate: [isolated('#work'), isolated('#work')],
  work: [
    bash('sed -i "s/line 1$/committed/" a.txt; git commit -qm Work a.txt'),
    bash('sed -i "s/line 6/uncommitted/" a.txt; echo untracked > u.sh; chmod +x u.sh; echo ignored > out.log'),
  ],
  pause: [call('subagent', { tasks: [{ task: '#busy' }, { task: '#asking' }] })],
  busy: [bash('sh busy.sh')],
  asking: [bash('echo approved >> ../ran')],
  forbidden: [bash('curl --version'), bash('touch granted.log')],
})
const script = (request) => {
  const reply = replyTo(request)
  return { ...(typeof reply === 'string' ? { text: reply } : reply), usage: { input: 1000, output: 100 } }
}

/** Every file of a folder but git's, with its mode and bytes. */
export function filesOf(folder) {
  const describe = (path, stats = fs.lstatSync(path)) => {
    if (stats.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`
    return stats.isDirectory() ? 'folder' : `${(stats.mode & 0o777).toString(8)} ${fs.readFileSync(path, 'latin1')}`
  }
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => !/^\.git(\/|$)/.test(name))
  return Object.fromEntries(names.map((name) => [name, describe(join(folder, name))]))
}

const configFor = (provider) => `{
  // The model that I use
  "model": "local/m",
  "providers": { "local": ${JSON.stringify(provider)} },
  "mode": "ask",
  "permission": { "bash": { "curl *": "deny", "sh busy.sh": "allow" } }, /* no downloads */
  "agent": { "critic": { "description": "Finds fault", "prompt": "Be harsh." } },
}
`

/** Uses the product, and packs what that left, with `seen.json`: what it showed at the time. */
export async function makeArchive(checkout) {
  const [userHome, project, home] = ['user', 'project', 'user/.offshoot'].map((name) => join(ROOT, name))
  const env = { PATH: process.env.PATH, HOME: userHome, OFFSHOOT_HOME: home, LANG: 'C.UTF-8', SHELL: '/bin/bash' }
  const server = await startModelServer(script)
  fs.rmSync(ROOT, { recursive: true, force: true })
  writeFiles(userHome, {
    '.gitconfig': '[user]\nname = Tester\nemail = tester@example.com\n',
    '.offshoot/config.json': configFor(server.provider()),
    '.offshoot/agents/scout.md': '---\ndescription: Looks around\nmode: subagent\ntools: read\n---\nLook.\n',
  })
  writeFiles(project, {
    '.gitignore': '*.log\n',
    'a.txt': lines(),
    'dos.txt': '\ufeffone\r\ntwo\r\n',
    'blob.bin': Buffer.from([0, 1, 254]),
    'old/private.txt': 'private\n',
    'run.sh': 'true\n',
    'busy.sh': 'echo busy >> ../ran; echo half > half.txt; sleep 60\n',
  })
  const sh = (line) => execFileSync('sh', ['-c', line], { cwd: project, env })
  sh('chmod 600 old/*; ln -s a.txt link; git init -qb main --template=; git add .; git commit -qm First')

  const out = join(checkout, 'out/main')
  const { t: openEngine } = await import(join(out, fs.globSync('engine-*.js', { cwd: out })[0]))
  const open = () => openEngine({ env, hostPath: join(out, 'host.js') })
  let engine = await open()
  const tree = (run) => engine.call('tree', { run })
  const until = (look) => expect.poll(look, { timeout: 30_000 }).toBe(true)
  const rest = (run) => until(async () => (await tree(run)).settled).then(() => run)
  const start = (text, more = {}) => engine.call('start', { project, text, mode: 'full', ...more }).then(rest)

  const survey = await start('Survey the pantry #survey', { images: [IMAGE] })
  const fork = await engine.call('fork', { run: survey, note: 'Anything else? #aside' }).then(rest)
  await engine.call('organize', { run: survey, pinned: true, label: 'Pantry' })
  const exported = await engine.call('exportRun', { run: survey, format: 'json' })
  const grants = await start('#grant', { mode: 'ask' })
  const [{ id }] = (await tree(grants)).requests
  await engine.call('answer', { run: grants, request: id, answer: { kind: 'allow', remember: 'conversation' } })
  await until(async () => (await tree(grants)).runs[0].status === 'completed')

  const states = [filesOf(project)]
  const edits = await start('Tidy up #edit')
  for (const text of ['#command', '#regret']) {
    states.push(filesOf(project))
    await engine.call('send', { run: edits, text }).then(() => rest(edits))
  }
  states.push(filesOf(project))
  await engine.call('undo', { run: edits, budget: (await tree(edits)).runs[0].budget })
  const worktrees = await start('Work apart #isolate')
  await engine.close()

  const launch = [join(checkout, 'build/offshoot.js'), 'run', 'Do both #pause']
  const terminal = spawn(process.execPath, launch, {
    cwd: project,
    env: { ...envOf({ env }), OFFSHOOT_OUT: join(checkout, 'out') },
  })
  engine = await open()
  const overview = () => engine.call('overview', {})
  await until(async () => fs.existsSync(join(project, 'half.txt')) && (await overview()).requests.length === 1)
  const [{ conversation: paused }] = (await overview()).requests
  const [usage, runs] = [await engine.call('usage', {}), {}]
  for (const { key: conversation } of (await overview()).conversations) {
    for (const { key } of (await tree(conversation)).runs)
      runs[key] = (await engine.call('transcript', { run: key, limit: 1000 })).messages
  }
  await engine.close()
  await new Promise((resolve) => terminal.onExit(resolve) && terminal.kill('SIGKILL'))
  await server.close()

  const seen = { keys: { survey, fork, grants, edits, worktrees, paused }, states, usage, runs, url: server.url }
  writeFiles(ROOT, { 'seen.json': JSON.stringify(seen), 'export.json': exported })
  const options = ['--owner=0', '--group=0', '--numeric-owner', '--exclude=*.db-shm', '--exclude=*.sock']
  execFileSync('tar', ['-czf', ARCHIVE, ...options, '-C', ROOT, '.'])
  fs.rmSync(ROOT, { recursive: true })
}

/** Puts the archive in a world's place, and turns its paths and its server's address and key into the world's. */
function unpackInto(world) {
  execFileSync('tar', ['-xpzf', ARCHIVE, '--no-same-owner', '-C', world.root])
  const { url } = JSON.parse(fs.readFileSync(join(world.root, 'seen.json'), 'utf8'))
  for (const path of fs.readdirSync(world.root, { recursive: true }).map((name) => join(world.root, name))) {
    if (!/(\.json|[\\/]\.git|gitdir)$/.test(path) || !fs.lstatSync(path).isFile()) continue
    fs.writeFileSync(
      path,
      fs
        .readFileSync(path, 'utf8')
        .replaceAll(ROOT, world.root)
        .replaceAll(url, world.server.url)
        .replace(/test-key-[\w-]+/, world.server.key),
    )
  }
  replaceInStore(storeOf(world), ROOT, world.root)
  return JSON.parse(fs.readFileSync(join(world.root, 'seen.json'), 'utf8'))
}

export async function releasedWorld() {
  const world = await testWorld({ script, config: null })
  return { world, seen: unpackInto(world) }
}
