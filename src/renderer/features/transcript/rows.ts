import type { RunKey } from '../../../protocol/ids'
import type {
  AssistantMessage,
  EpochMessage,
  ResultMessage,
  StoredMessage,
  UserMessage,
} from '../../../protocol/messages'
import type { Exchange } from '../calls/call-details'
import type { Fork } from '../forks/use-forks'

/** `id` and `run` are those of the message that the row comes from. */
export type Row = { key: string; id: number; run: RunKey } & (
  | { kind: 'user'; message: UserMessage }
  | { kind: 'epoch'; message: EpochMessage }
  | { kind: 'thinking'; text: string }
  | { kind: 'text'; text: string }
  | ({ kind: 'call' } & Exchange)
  /** The `subagent` calls that a reply made one after another, which read as one delegation. */
  | { kind: 'children'; exchanges: Exchange[] }
  /** Closes a reply that called no tool. */
  | { kind: 'end'; message: AssistantMessage }
  /** Where a fork's own history begins. */
  | { kind: 'origin' }
  /** Where a fork of this run branched off. */
  | { kind: 'branch'; fork: Fork }
)

/** Lays a history out as rows: one for each block, with each result beside its call. */
export function toRows(
  messages: StoredMessage[],
  view: { run: RunKey; withOrigin: boolean; showInherited: boolean; forks: Fork[] },
): Row[] {
  const results = new Map<string, ResultMessage>()
  for (const { message } of messages) if (message.role === 'result') results.set(message.callId, message)
  const branches = Map.groupBy(view.forks, ({ at }) => at)

  const branchRow = (fork: Fork): Row => ({ kind: 'branch', key: fork.key, id: fork.at, run: view.run, fork })
  const rowsOf = (stored: StoredMessage): Row[] => [
    ...messageRows(stored, results),
    ...(branches.get(stored.id) ?? []).map(branchRow),
  ]
  const own = messages.filter(({ run }) => run === view.run)
  const inherited = messages.filter(({ run }) => run !== view.run)
  // A fork made inside the folded part would otherwise be out of sight.
  const hidden = view.forks.filter(({ at }) => !view.showInherited && inherited.some(({ id }) => id === at))
  const origin: Row[] = view.withOrigin ? [{ kind: 'origin', key: 'origin', id: 0, run: view.run }] : []
  return [
    ...(view.showInherited ? inherited.flatMap(rowsOf) : []),
    ...origin,
    ...hidden.map(branchRow),
    ...own.flatMap(rowsOf),
  ]
}

function messageRows({ id, run, message }: StoredMessage, results: Map<string, ResultMessage>): Row[] {
  const row = { key: `${id}`, id, run }
  switch (message.role) {
    case 'result':
      return []
    case 'epoch':
      return message.reason === 'start' ? [] : [{ ...row, kind: 'epoch', message }]
    case 'user':
      return message.source === 'context' ? [] : [{ ...row, kind: 'user', message }]
    case 'assistant': {
      const lastCall = message.blocks.findLast((block) => block.type === 'call')
      const rows: Row[] = []
      for (const [index, block] of message.blocks.entries()) {
        const part = { ...row, key: `${id}.${index}` }
        if (block.type !== 'call') {
          if (block.text.trim()) rows.push({ ...part, kind: block.type, text: block.text })
          continue
        }
        const exchange = { call: block, result: results.get(block.id), reply: block === lastCall ? message : undefined }
        const above = rows.at(-1)
        if (block.name === 'subagent' && above?.kind === 'children') above.exchanges.push(exchange)
        else if (block.name === 'subagent') rows.push({ ...part, kind: 'children', exchanges: [exchange] })
        else rows.push({ ...part, kind: 'call', ...exchange })
      }
      return lastCall ? rows : [...rows, { ...row, kind: 'end', message }]
    }
  }
}
