import { z } from 'zod'
import { oneLine } from './text'

export const todoInput = z.object({
  todos: z
    .array(
      z.object({ content: z.string().trim().min(1).max(500), status: z.enum(['pending', 'in_progress', 'completed']) }),
    )
    .max(50),
})
type Todo = z.infer<typeof todoInput>['todos'][number]

/** How far a run has got with its list. */
export interface TodoProgress {
  done: number
  total: number
  /** The item that it is working on. */
  current?: string
}

const BOXES = { pending: '[ ] ', in_progress: '[>] ', completed: '[x] ' }

/** The list as the tool's result, which is what the model, exports and the command line show. */
export function formatTodos(todos: Todo[]): string {
  return todos.map(({ content, status }) => BOXES[status] + oneLine(content, 500)).join('\n')
}

export function parseTodos(text: string): Todo[] {
  return text.split('\n').flatMap((line) => {
    const status = (Object.keys(BOXES) as Todo['status'][]).find((one) => line.startsWith(BOXES[one]))
    return status ? { status, content: line.slice(BOXES[status].length) } : []
  })
}

export function progressOf(todos: Todo[]): TodoProgress {
  const done = todos.filter(({ status }) => status === 'completed').length
  return { done, total: todos.length, current: todos.find(({ status }) => status === 'in_progress')?.content }
}

export const formatProgress = ({ done, total }: TodoProgress) => `${done}/${total}`
