import { GitBranch } from 'lucide-react'
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { BranchChoice } from '../../../protocol/branches'
import { useIsOwner } from '../../client/engine'
import { useDraftChoice } from '../../state/drafts'
import { ChipButton } from '../../ui/chip'
import { Switch } from '../../ui/inputs'
import { Popover } from '../../ui/popover'

/** By project: whether a new conversation gets a branch. */
const useWanted = create<Record<string, boolean>>()(persist(() => ({}), { name: 'own-branch' }))

/** The composer's chip for starting on a new branch, and what has been chosen with it. */
export function useBranchChoice(project: string | null, draftKey: string) {
  const isOwner = useIsOwner()
  const isOn = useWanted((wanted) => isOwner && project !== null && wanted[project] === true)
  const [typedName, setName] = useDraftChoice(draftKey, 'branch', '')
  const [typedBase, setBase] = useDraftChoice(draftKey, 'base', '')
  const [withUncommitted, setWithUncommitted] = useDraftChoice(draftKey, 'uncommitted', false)
  const [name, base] = [typedName.trim() || undefined, typedBase.trim() || undefined]
  const choice: BranchChoice | undefined = isOn ? { name, base, withUncommitted } : undefined

  const chip = project && isOwner && (
    <Popover
      label="Branch"
      side="top"
      className="flex w-72 flex-col gap-2.5 p-3"
      trigger={
        <ChipButton tone={isOn ? 'accent' : 'neutral'} title="Branch">
          <GitBranch size={11} aria-hidden />
          <span className="max-w-40 truncate">{isOn ? (name ?? 'New branch') : 'Current branch'}</span>
        </ChipButton>
      }
    >
      <div className="flex items-center justify-between gap-3">
        <span>
          A branch of its own
          <span className="block text-muted text-sm">It works in a worktree. Your checkout stays as it is.</span>
        </span>
        <Switch
          aria-label="A branch of its own"
          checked={isOn}
          onCheckedChange={(on) => useWanted.setState({ [project]: on })}
        />
      </div>
      {isOn && (
        <>
          <label className="flex flex-col gap-1 text-sm">
            Branch name
            <input
              className="field"
              spellCheck={false}
              placeholder="Made from your message"
              value={typedName}
              onChange={({ target }) => setName(target.value)}
            />
          </label>
          <label className="flex flex-col gap-1 text-sm">
            Base
            <input
              className="field"
              spellCheck={false}
              placeholder="The current commit"
              value={typedBase}
              onChange={({ target }) => setBase(target.value)}
            />
          </label>
          <label className="flex items-center gap-2 text-sm">
            <input
              type="checkbox"
              checked={withUncommitted}
              onChange={({ target }) => setWithUncommitted(target.checked)}
            />
            Bring my uncommitted work
          </label>
        </>
      )}
    </Popover>
  )
  return { choice, chip }
}
