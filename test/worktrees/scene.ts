import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { inflateSync } from 'node:zlib'
import { openApp } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'

export const bash = (command) => call('bash', { command })
export const write = (path, content) => call('write', { path, content })
export const apply = (id) => call('subagents', { action: 'apply', ids: [id] })
export const isolated = (task) => call('subagent', { task, isolation: 'worktree' })
export const lines = (changes = {}) => Array.from({ length: 12 }, (_, n) => `${changes[n] ?? `line ${n}`}\n`).join('')

/** All that the snapshot stores hold, as one text. */
export function copiesIn({ home }) {
  const entries = readdirSync(join(home, 'snapshots'), { recursive: true, withFileTypes: true })
  const read = (path) => (/objects.\w\w.\w+$/.test(path) ? inflateSync(readFileSync(path)) : readFileSync(path))
  return entries.flatMap((entry) => (entry.isFile() ? read(join(entry.parentPath, entry.name)) : [])).join('\n')
}

/**
 * Plays `parts`: for each `#name` that a message holds, the replies that follow it, and then "done". A reply may be a
 * function of the request.
 */
export function play(parts) {
  return (request) => {
    // Reports and the names of forks repeat cues that were meant for others.
    const cuesIn = (text) => [...text.replace(/<report>.*<\/report>/s, '').matchAll(/(?<!\[)#(\w+)/g)]
    const cue = ({ role, text }) => role === 'user' && cuesIn(text).findLast(([, name]) => parts[name])?.[1]
    const at = request.messages.findLastIndex(cue)
    const turn = request.messages.slice(at).filter(({ role }) => role === 'assistant').length
    const reply = parts[cue(request.messages[at])][turn] ?? 'done'
    return typeof reply === 'function' ? reply(request) : reply
  }
}

/** An engine on a project that, with `repository`, has its files committed on the branch `main`. */
export async function scene(parts, { files = { 'a.txt': lines() }, config = {}, repository = true } = {}) {
  const app = await openApp({ script: play(parts), files, config: { mode: 'full', ...config } })
  const { world } = app
  writeFiles(world.userHome, { '.gitconfig': '[user]\nname = Tester\nemail = tester@example.com\n' })
  const git = (...args) =>
    execFileSync('git', args, { cwd: world.project, env: world.env, encoding: 'utf8', stdio: 'pipe' }).trim()
  if (repository) {
    git('init', '-qb', 'main')
    git('add', '.')
    git('commit', '-qm', 'First')
  }
  const finish = async (key) => ({ key, runs: (await app.settled(key)).runs })
  return {
    ...app,
    git,
    put: (more) => writeFiles(world.project, more),
    /** Starts a conversation and waits until it rests. */
    go: async (text = '#go', rest = {}) => finish(await app.start(text, rest)),
    async say(run, text) {
      await app.call('send', { run, text })
      return finish(run)
    },
    results: async (run) => (await app.history(run)).filter(({ role }) => role === 'result'),
  }
}
