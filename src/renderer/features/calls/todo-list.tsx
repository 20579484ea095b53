import { Circle, CircleCheck, CircleDot } from 'lucide-react'
import { formatProgress, parseTodos, progressOf } from '../../../protocol/todos'

const LOOKS = {
  pending: { Icon: Circle, label: 'To do', className: '' },
  in_progress: { Icon: CircleDot, label: 'In progress', className: 'font-medium' },
  completed: { Icon: CircleCheck, label: 'Done', className: 'text-muted line-through' },
}

export function TodoList({ text }: { text: string }) {
  const todos = parseTodos(text)
  return (
    <div className="card my-1 px-3 py-2 text-sm">
      <p className="flex justify-between font-semibold">
        To-do list <span className="font-normal text-muted tabular-nums">{formatProgress(progressOf(todos))} done</span>
      </p>
      <ul aria-label="To-do list">
        {todos.map(({ content, status }, index) => {
          const { Icon, label, className } = LOOKS[status]
          return (
            <li key={index} className={`wrap-anywhere mt-1 flex gap-2 ${className}`}>
              <Icon size={14} role="img" aria-label={label} className="mt-0.5 shrink-0" />
              {content}
            </li>
          )
        })}
      </ul>
    </div>
  )
}
