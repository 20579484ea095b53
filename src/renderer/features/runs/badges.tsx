import { FolderGit2, Plug, Server } from 'lucide-react'
import type { RunView, WorktreeView } from '../../../protocol/api/run-view'
import { machineNote } from '../../../protocol/machines'
import { oneLine } from '../../../protocol/text'
import { tildePath } from '../../client/engine'
import { Chip } from '../../ui/chip'

const COPY = 'A copy of the agent that started it, without its history'

/** What kind of agent a run is, and whether it works apart. */
export function Badges({ run, className }: { run: RunView; className?: string }) {
  const { badge, kind, profile, worktree } = run
  const machine = machineNote(run)
  const { color } = profile
  const isExternal = kind === 'external'
  return (
    <>
      <Chip
        className={className}
        title={isExternal ? 'An external agent: another program does this work' : badge === 'copy' ? COPY : undefined}
      >
        {color && CSS.supports('color', color) && (
          <span className="size-[7px] rounded-full" style={{ backgroundColor: `oklch(from ${color} 0.66 c h)` }} />
        )}
        {isExternal && <Plug size={11} aria-hidden />}
        {oneLine(badge, 24)}
        {isExternal && ' · external'}
      </Chip>
      {machine && (
        <Chip className={className} title="Its files and commands are on this machine">
          <Server size={11} aria-hidden />
          {machine}
        </Chip>
      )}
      {worktree && <WorktreeBadge worktree={worktree} className={className} />}
    </>
  )
}

export function WorktreeBadge({ worktree, className }: { worktree: WorktreeView; className?: string }) {
  const { conflicts, problem, path } = worktree
  return (
    <Chip
      className={className}
      tone={conflicts || problem ? 'warn' : 'neutral'}
      title={worktree.preparing ?? problem ?? (path && tildePath(path))}
    >
      <FolderGit2 size={11} aria-hidden />
      {describe(worktree)}
    </Chip>
  )
}

function describe({ state, summary, conflicts, preparing }: WorktreeView): string {
  if (preparing) return 'worktree · preparing'
  if (conflicts) return 'worktree · conflicts'
  if (state === 'applied' || state === 'discarded') return `worktree · ${state}`
  return state === 'open' && summary ? `worktree · +${summary.added} −${summary.removed}` : 'worktree'
}
