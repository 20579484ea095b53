import { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import { callSubject } from '../../../protocol/format'
import { type RunKey, runKey } from '../../../protocol/ids'
import { callsOf, type StoredMessage, textOf } from '../../../protocol/messages'
import { oneLine, plural } from '../../../protocol/text'
import { escapeTags } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import type { Tool } from '../../runtime/tool'
import type { Records } from '../../store/store'

const MESSAGES_READ = 300
const CONVERSATIONS_LISTED = 30

const input = z.object({ query: z.string().max(1000).optional(), id: z.string().optional() })

const day = (at: number) => new Date(at).toISOString().slice(0, 10)

function asLines({ message }: StoredMessage): string[] {
  if (message.role === 'user' && message.source !== 'context')
    return [`[${message.source}] ${message.shown ?? message.text}`]
  if (message.role === 'result') return [`[result] ${oneLine(message.text, 300)}`]
  if (message.role !== 'assistant') return []
  const calls = callsOf(message).map((call) => `[call] ${call.name} ${callSubject(call)}`)
  return textOf(message) ? [`[agent] ${textOf(message)}`, ...calls] : calls
}

function readRun(store: Records, project: string, keys: RunKey[]): string[] {
  const run = keys.map((key) => store.runs.find(key)).find((run) => run?.project === project)
  if (!run) throw new Refusal('This project has no run with that id. Search for one with query.')
  return [`${run.key} "${run.label}", ${run.status}`, ...store.messages.page(run.head, MESSAGES_READ).flatMap(asLines)]
}

export const history: Tool<z.infer<typeof input>> = {
  input,
  async run({ query, id }, call) {
    await authorize(call, { tool: 'history', kind: 'plain', subject: id ?? query ?? '' })
    const { store } = call.session
    const { project, tree, key } = call.session.run()
    if (id) return { text: escapeTags(readRun(store, project, [id as RunKey, runKey(tree, id)]).join('\n')) }
    const lines = query
      ? (await store.search.find(query, project))
          .filter((hit) => hit.run !== key)
          .map((hit) => `${hit.run} "${hit.label}" ${day(hit.at)}: ${oneLine(hit.snippet, 300)}`)
      : store.conversations
          .list(project, CONVERSATIONS_LISTED)
          .map((run) => `${run.key} "${run.label}" ${day(run.updatedAt)}`)
    return {
      text: escapeTags(lines.join('\n')) || 'Nothing found.',
      details: { summary: plural(lines.length, 'match', 'matches') },
    }
  },
}
