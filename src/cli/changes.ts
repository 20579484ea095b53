// `offshoot changes`, `undo`, `redo`, `apply` and `discard`.
import { createInterface } from 'node:readline/promises'
import type { Client } from '../protocol/api'
import type { Direction, Restored } from '../protocol/api/changes'
import type { RunView } from '../protocol/api/run-view'
import { Refusal } from '../protocol/errors'
import { diffsAsText } from '../protocol/format'
import { listPaths, plural, showInvisible } from '../protocol/text'
import { EXIT, note, print, printJson } from './output'
import { findRun, projectAt, withStore } from './session'

interface Options {
  json?: boolean
}

/** Without an id, the latest conversation here, if there is one. */
export async function runOrLatest(client: Client, id?: string): Promise<RunView | undefined> {
  if (id !== undefined) return findRun(client, id)
  const { conversations } = await client.call('overview', { project: projectAt() })
  const [latest] = conversations.sort((a, b) => b.updatedAt - a.updatedAt)
  return latest && client.call('find', { id: latest.key })
}

export const canAsk = ({ json }: Options) => !json && process.stdin.isTTY && process.stderr.isTTY

export async function ask(prompt: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')))
  const line = await Promise.race([closed, terminal.question(prompt).catch(() => '')])
  terminal.close()
  return line.trim().charAt(0).toLowerCase()
}

const leftAloneLines = (leftAlone: Restored['leftAlone']) =>
  leftAlone.map(({ path, why }) => `${showInvisible(path)} was left alone because ${why}.`)

function report(verb: string, restored: Restored & { unsure?: string[] }, { json }: Options): void {
  const { files, leftAlone } = restored
  const done = [`${verb} ${plural(files.length, 'file')}.`, ...files.map((path) => `  ${showInvisible(path)}`)]
  if (json) printJson(restored)
  else print([...done, ...leftAloneLines(leftAlone)].join('\n'))
}

export function changes(id: string | undefined, { json }: Options): Promise<void> {
  return withStore(async (client) => {
    const run = await runOrLatest(client, id)
    const all = run ? await client.call('changes', { run: run.key, scope: run.parent ? 'run' : 'conversation' }) : []
    if (json) return printJson(all)
    if (!all.some(({ files, problems }) => files.length || problems.length)) return print('No files have changed.')
    for (const { run: key, files, more, problems } of all) {
      const { label, worktree } = await client.call('find', { id: key })
      const state = worktree?.cutOff ? 'apply cut off' : worktree?.state === 'open' ? 'not applied' : worktree?.state
      const heading = `${key} [${label}]: ${plural(files.length + more, 'file')}${state ? ` in a worktree, ${state}` : ''}`
      print([heading, ...problems, diffsAsText(files), more ? `${more} more are not listed.\n` : ''].join('\n'))
    }
  })
}

export async function restore(
  direction: Direction,
  id: string | undefined,
  options: Options & { keep?: string[]; keepUnsure?: boolean; dryRun?: boolean },
): Promise<number> {
  let exitCode: number = EXIT.completed
  await withStore(async (client) => {
    const run = await runOrLatest(client, id)
    const { messages } = run ? await client.call('changeSummary', { run: run.key }) : { messages: [] }
    const nothing = { files: [], leftAlone: [] }
    // Undo works back from the latest message, and redo forward again.
    const candidates =
      direction === 'undo' ? messages.filter(({ files }) => files).reverse() : messages.filter(({ undone }) => undone)
    // Files that an earlier undo left alone must not keep it from going further back.
    const previews = []
    for (const message of candidates) {
      const target = { run: (run as RunView).key, messageId: message.messageId }
      const preview = await client.call('previewUndo', { ...target, direction })
      previews.push({ target, preview, problems: message.problems })
      if (preview.files.length || !(message.files && message.undone)) break
    }
    const chosen = previews.at(-1)
    for (const problem of (chosen ?? messages.at(-1))?.problems ?? []) note(`offshoot: ${problem}`)
    if (!chosen) return options.json ? printJson(nothing) : print(`There is nothing to ${direction}.`)

    const { target, preview } = chosen
    const unsure = preview.files.flatMap(({ path, unsure }) => (unsure ? path : []))
    const lines = preview.files.map(
      ({ path, action, unsure }) => `${unsure ? '?' : ' '} ${action} ${showInvisible(path)}`,
    )
    if (unsure.length) lines.push('? changed while a command ran, and may not be the work of the agent.')
    const plan = [...lines, ...preview.leftAlone.map(({ path, why }) => `  leave ${showInvisible(path)}: ${why}`)].join(
      '\n',
    )
    if (options.dryRun) return options.json ? printJson(preview) : print(plan)
    let keepsUnsure = options.keepUnsure
    if (canAsk(options) && preview.files.length) {
      note(plan)
      const answer = await ask(unsure.length ? 'Go ahead? [y/n, or k to keep those marked ?] ' : 'Go ahead? [y/n] ')
      if (answer !== 'y' && answer !== 'k') return print('Nothing was changed.')
      keepsUnsure ||= answer === 'k'
    }
    const keep = [...(options.keep ?? []), ...(keepsUnsure ? unsure : [])]
    const unknown = keep.filter((path) => ![...preview.files, ...preview.leftAlone].some((file) => file.path === path))
    if (unknown.length)
      throw new Refusal(`--keep names a file that this message did not change: ${listPaths(unknown)}.`)
    const restored = await client.call(direction, { ...target, keep })
    const doubtful = unsure.filter((path) => restored.files.includes(path))
    report(direction === 'undo' ? 'Put back' : 'Changed again', { ...restored, unsure: doubtful }, options)
    exitCode = exitCodeOf(restored)
    if (options.json) return
    if (doubtful.length && direction === 'undo')
      print(
        `These changed while a command ran, and may not be the work of the agent: ${listPaths(doubtful)}. "offshoot redo" brings them back.`,
      )
    if (restored.setAside) print(`Copies of them are kept for 7 days in ${restored.setAside}.`)
  })
  return exitCode
}

function exitCodeOf({ stopped }: Restored): number {
  if (stopped) note('offshoot: that stopped short. Put the cause right, and the same command does the rest.')
  return stopped ? EXIT.failed : EXIT.completed
}

export function apply(id: string, options: Options & { rollBack?: boolean; bringBack?: boolean }): Promise<number> {
  return withStore(async (client) => {
    const { key: run, worktree, conversation } = await findRun(client, id)
    if (options.rollBack) {
      const restored = await client.call('rollBackApply', { run })
      report('Put back', restored, options)
      return exitCodeOf(restored)
    }
    if (worktree?.canBringBack && options.bringBack) await client.call('bringBackWorktree', { run })
    const applied = await client.call('applyWorktree', { run })
    if (options.json) printJson(applied)
    else if (applied.conflicts.length)
      print(`Nothing was applied, because these files conflict: ${listPaths(applied.conflicts)}.`)
    else report('Applied', { files: applied.files, leftAlone: [] }, options)
    const { branch } = await client.call('find', { id: conversation })
    if (branch && run !== conversation && applied.files.length && !options.json)
      print(
        `That is on ${showInvisible(branch.name)}, not in your checkout. To commit it: offshoot commit ${conversation} -m "…"`,
      )
    return applied.conflicts.length ? EXIT.failed : EXIT.completed
  })
}

export function discard(id: string, options: Options): Promise<void> {
  return withStore(async (client) => {
    const { key: run, label } = await findRun(client, id)
    if (canAsk(options) && (await ask(`Discard the work of ${showInvisible(label)}? [y/n] `)) !== 'y')
      return print('Nothing was changed.')
    const { setAside } = await client.call('discardWorktree', { run })
    if (options.json) return printJson({ discarded: run, setAside })
    const { worktree } = await client.call('find', { id: run })
    const way = `For 7 days, "offshoot apply ${run} --bring-back" still applies its work.`
    print(worktree?.canBringBack ? `Discarded. ${way}` : 'Its worktree is gone. It had no work left to apply.')
    if (worktree?.problem) print(showInvisible(worktree.problem))
  })
}
