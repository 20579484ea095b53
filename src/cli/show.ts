import { callSubject, formatModel } from '../protocol/format'
import type { Block, Message } from '../protocol/messages'
import { askersOf } from '../protocol/requests'
import { oneLine } from '../protocol/text'
import { runJson } from './events'
import { indent, print, printJson } from './output'
import { inTreeOrder, runLine } from './run-lines'
import { findRun, withStore } from './session'

/** `offshoot show`: a run, the runs below it and its forks, and its whole transcript. */
export function show(id: string, { json }: { json?: boolean }): Promise<void> {
  return withStore(async (client) => {
    const run = await findRun(client, id)
    const tree = await client.call('tree', { run: run.key })
    const { messages } = await client.call('transcript', { run: run.key, after: 0 })
    const runs = inTreeOrder(tree.runs, run.id === 's0' ? undefined : [run])
    const requests = tree.requests.filter((request) =>
      askersOf(request).some((asker) => runs.some(({ key }) => key === asker.run)),
    )
    if (json) return printJson({ ...runJson(run), project: run.project, runs: runs.map(runJson), requests, messages })

    print(`${run.key} in ${run.cwd}\n${runs.map(runLine).join('\n')}`)
    for (const { message } of messages) print(describe(message))
  })
}

function describe(message: Message): string {
  switch (message.role) {
    case 'epoch':
      return `\n[${message.reason}: ${message.agent} on ${formatModel(message.model)}]`
    case 'user':
      return `\n${message.source === 'person' ? 'You' : `[${message.source}]`}\n${indent(message.shown ?? message.text)}`
    case 'assistant':
      return ['\nAgent', ...message.blocks.flatMap(describeBlock)].join('\n')
    case 'result': {
      const hooks = message.details?.hooks?.map((line) => `  [hook] ${oneLine(line, 200)}\n`).join('') ?? ''
      const head = `${hooks}  ← ${message.tool}${message.isError ? ' failed' : ''}`
      // Reports are what a conversation is read for; other results are mostly the text of files.
      if (message.details?.runs || message.tool === 'todo') return `${head}\n${indent(indent(message.text))}`
      return `${head}: ${oneLine(message.details?.summary ?? message.text, 200)}`
    }
  }
}

function describeBlock(block: Block): string[] {
  if (block.type === 'thinking') return []
  return [block.type === 'text' ? indent(block.text) : `  → ${block.name} ${callSubject(block)}`]
}
