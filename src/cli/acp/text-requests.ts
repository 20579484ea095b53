// The protocol has no request for a question or a budget. Either ends the turn in words, and the next prompt answers it.
import type { AvailableCommand, StopReason } from '@agentclientprotocol/sdk'
import type { Client } from '../../protocol/api'
import type { TreeView } from '../../protocol/api/views'
import { limitFigures } from '../../protocol/budget'
import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import type { Question, Request } from '../../protocol/requests'
import { parseAmount } from '../input'

export async function availableCommands(engine: Client, project: string): Promise<AvailableCommand[]> {
  const commands = await engine.call('slashCommands', { place: 'editor', project })
  return commands.map(({ name, description, argument }) => ({
    name,
    description,
    input: argument && { hint: argument.hint },
  }))
}

function firstQuestion({ requests }: TreeView): Request<Question> | undefined {
  return requests.find((request): request is Request<Question> => request.ask.kind === 'question')
}

/** What the tree waits for, if it waits for the person's next prompt. */
export function describeTextRequest(view: TreeView): { text: string; stopReason: StopReason } | undefined {
  const asking = firstQuestion(view)
  if (asking) {
    const { question, options } = asking.ask
    const lines = [`**Question from ${asking.label}:** ${question}`, ...options.map((option) => `- ${option}`)]
    return { text: `${lines.join('\n')}\n\nYour next message is the answer.`, stopReason: 'end_turn' }
  }
  const pause = view.requests.map(({ ask }) => ask).find((ask) => ask.kind === 'budget')
  if (!pause) return undefined
  const { usedOfLimit, suggested } = limitFigures(view.budget, pause.exceeded)
  const more = pause.exceeded === 'usd' ? suggested : `${suggested} tokens`
  const text = `The work is paused: it reached its budget after ${usedOfLimit}. To go on, send \`/budget ${more}\`.`
  return { text, stopReason: 'max_turn_requests' }
}

export interface Limits {
  usd?: number
  tokens?: number
}

/** What a prompt sets, if it is the budget command. */
export async function parseBudgetCommand(engine: Client, text: string): Promise<Limits | undefined> {
  const parsed = await engine.call('parseMessage', { place: 'editor', text })
  if (parsed.kind !== 'command' || parsed.name !== 'budget') return undefined
  const figure = parsed.argument.replace(/\stokens$/, '')
  const amount = parseAmount(figure)
  if (amount === undefined) throw new Refusal('Give an amount, as in `/budget 20` or `/budget 5000000 tokens`.')
  return figure === parsed.argument ? { usd: amount } : { tokens: Math.ceil(amount) }
}

/** Takes a prompt as the answer to a question. Resolves to false if none is open. */
export async function answerQuestion(engine: Client, run: RunKey, text: string): Promise<boolean> {
  const asking = firstQuestion(await engine.call('tree', { run }))
  if (!asking) return false
  await engine.call('answer', { run: asking.run, request: asking.id, answer: { kind: 'text', text } })
  return true
}
