import type { z } from 'zod'
import { formatProgress, formatTodos, progressOf, todoInput } from '../../../protocol/todos'
import { authorize } from '../../runtime/requests'
import type { Tool } from '../../runtime/tool'

export const todo: Tool<z.infer<typeof todoInput>> = {
  input: todoInput,
  async run({ todos }, call) {
    await authorize(call, { tool: 'todo', kind: 'plain', subject: '' })
    const text = call.session.config.redact(formatTodos(todos))
    return (tx) => {
      tx.runs.update(call.session.key, { todos: text || undefined })
      return { text: text || 'The list is empty.', details: { summary: `${formatProgress(progressOf(todos))} done` } }
    }
  },
}
