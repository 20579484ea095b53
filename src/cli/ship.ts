// `offshoot commit`, `push` and `pr`.
import type { Client } from '../protocol/api'
import type { Proposed, Pushed } from '../protocol/api/ship'
import type { HookQuestion, UnlessAsked } from '../protocol/branches'
import { Refusal } from '../protocol/errors'
import type { RunKey } from '../protocol/ids'
import { plural, showInvisible } from '../protocol/text'
import { ask, canAsk, runOrLatest } from './changes'
import { note, print, printJson } from './output'
import { withStore } from './session'

interface Options {
  json?: boolean
  allowHooks?: boolean
}

async function conversationOf(client: Client, id?: string): Promise<RunKey> {
  const run = await runOrLatest(client, id)
  if (!run) throw new Refusal('There is no conversation here. `offshoot list` shows those of all projects.')
  if (run.parent) throw new Refusal(`${run.key} is a subagent. Name its conversation, ${run.conversation}.`)
  return run.key
}

async function approve({ files }: HookQuestion, options: Options): Promise<void> {
  if (options.allowHooks) return
  const lead = 'Git would run a hook or script that an agent may have changed, as you and outside the sandbox:'
  const line = ({ path, why }: HookQuestion['files'][number]) => showInvisible(`  ${path} ${why}.`)
  if (!canAsk(options))
    throw new Refusal([lead, ...files.map(line), 'Nothing was done. Read it, then add --allow-hooks.'].join('\n'))
  note([lead, ...files.map((file) => `${line(file)}\n${showInvisible(file.text).replace(/^/gm, '    | ')}`)].join('\n'))
  if ((await ask('Run it? [y/n] ')) !== 'y') throw new Refusal('Nothing was done.')
}

function ship<Done extends object>(
  id: string | undefined,
  options: Options,
  act: (client: Client, target: { run: RunKey; approved?: string }) => Promise<UnlessAsked<Done>>,
  describe: (done: Done) => string,
): Promise<void> {
  return withStore(async (client) => {
    const run = await conversationOf(client, id)
    let outcome = await act(client, { run })
    while ('ask' in outcome) {
      await approve(outcome.ask, options)
      outcome = await act(client, { run, approved: outcome.ask.digest })
    }
    if (options.json) printJson(outcome)
    else print(describe(outcome))
  })
}

export function commit(id: string | undefined, options: Options & { message: string[]; file?: string[] }) {
  return ship<{ commit: string; files: string[] }>(
    id,
    options,
    (client, target) => client.call('commit', { ...target, text: options.message.join('\n\n'), files: options.file }),
    ({ commit, files }) => `Committed ${plural(files.length, 'file')} as ${commit.slice(0, 7)}.`,
  )
}

const pushed = ({ branch, remote }: Pushed) => `Pushed ${showInvisible(branch)} to ${remote}.`

export function push(id: string | undefined, options: Options) {
  return ship<Pushed>(id, options, (client, target) => client.call('push', target), pushed)
}

export function pr(id: string | undefined, options: Options & { title?: string; body?: string; draft?: boolean }) {
  const { title: label, body: text, draft } = options
  return ship<Proposed>(
    id,
    options,
    (client, target) => client.call('openPullRequest', { ...target, label, text, draft }),
    (done) =>
      [pushed(done), done.problem ? `${done.problem} Open the pull request here:` : [], done.url].flat().join('\n'),
  )
}
