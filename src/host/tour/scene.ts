import { callsOf, type Message, type ResultMessage, type ToolCall } from '../../protocol/messages'

/** What the script says and does in one turn. */
export interface Move {
  text?: string
  calls?: Pick<ToolCall, 'name' | 'input'>[]
}

/** A history, as far as the script cares. */
export interface Scene {
  /** Present in a subagent. */
  assignment?: string
  isFork: boolean
  /** It has answered already, and somebody has written since. */
  isFollowUp: boolean
  /** Subagents' reports, however they came. */
  reports: string
  /** The finished calls of one tool. */
  done(tool: string): { input: ToolCall['input']; result: ResultMessage }[]
}

export function scene(messages: readonly Message[]): Scene {
  const written = messages.filter((message) => message.role === 'user')
  const results = messages.filter((message) => message.role === 'result')
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? callsOf(message) : []))
  const answered = messages.findIndex(
    (message) => message.role === 'assistant' && message.stop === 'end' && !callsOf(message).length,
  )
  const later = answered < 0 ? undefined : messages.slice(answered).findLast((message) => message.role === 'user')
  const reports = [
    ...results.filter(({ tool }) => tool.startsWith('subagent')),
    ...written.filter(({ source }) => source === 'report'),
  ]
  return {
    assignment: written.find(({ source }) => source === 'assignment')?.text,
    isFork: written.some(({ source }) => source === 'fork'),
    isFollowUp: later?.source === 'person',
    reports: reports.map(({ text }) => text).join('\n'),
    done: (tool) =>
      calls.flatMap(({ id, name, input }) => {
        const result = name === tool && results.find(({ callId }) => callId === id)
        return result ? [{ input, result }] : []
      }),
  }
}

export const FOLLOW_UP: Move = {
  text: 'The tour is a script, so it cannot read your message. Add a key or a local server in Settings, and pick a real model to go on.',
}
