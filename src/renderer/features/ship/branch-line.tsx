import type { RunView } from '../../../protocol/api/run-view'
import { showInvisible } from '../../../protocol/text'

/** A conversation's branch, diff size and pull request, as far as it has them. */
export function BranchLine({
  branch,
  pullRequest,
  className = '',
}: Pick<RunView, 'branch' | 'pullRequest'> & { className?: string }) {
  if (!branch && !pullRequest) return null
  const state = pullRequest?.state === 'open' ? pullRequest.failing && 'failing' : pullRequest?.state
  return (
    <span className={`flex min-w-0 gap-1.5 overflow-hidden whitespace-nowrap tabular-nums ${className}`}>
      {branch && <span className="truncate">{showInvisible(branch.name)}</span>}
      {branch && branch.size.files > 0 && (
        <span>
          <span className="text-accent">+{branch.size.added}</span>{' '}
          <span className="text-danger">−{branch.size.removed}</span>
        </span>
      )}
      {pullRequest && (
        <span className={state === 'failing' ? 'text-danger' : ''}>
          #{pullRequest.number} {state}
        </span>
      )}
    </span>
  )
}
