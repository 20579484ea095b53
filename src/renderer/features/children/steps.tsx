import type { Step } from '../../../protocol/workflows'
import { Chip } from '../../ui/chip'
import { PlainText } from '../../ui/markdown/clipped'

export function Steps({ steps }: { steps: Pick<Step, 'id' | 'task' | 'needs' | 'agent'>[] }) {
  return (
    <ol className="card divide-y">
      {steps.map(({ id, task, needs = [], agent }) => (
        <li key={id} className="flex flex-col gap-1 px-3 py-2">
          <div className="wrap-anywhere flex flex-wrap items-center gap-x-2">
            <span className="font-medium">{id}</span>
            {agent && <Chip>{agent}</Chip>}
            {needs.length > 0 && <span className="ml-auto text-muted text-sm">after {needs.join(', ')}</span>}
          </div>
          <PlainText text={task} className="text-[13px] text-muted" />
        </li>
      ))}
    </ol>
  )
}
