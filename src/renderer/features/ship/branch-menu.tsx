import { Code, FolderInput, GitBranch, GitMerge, GitPullRequest, SquareTerminal, Trash2 } from 'lucide-react'
import { useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { BranchView } from '../../../protocol/branches'
import { listPaths, plural } from '../../../protocol/text'
import { desktop, engine, inBrowser, useIsOwner } from '../../client/engine'
import { ChipButton } from '../../ui/chip'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { Menu, MenuItem, MenuSeparator } from '../../ui/menu'
import { showDone, showFailure } from '../../ui/toast'
import { BranchLine } from './branch-line'

/** The header's chip for a conversation's branch, with what can be done to that. */
export function BranchMenu({ run: { key: run, worktree, pullRequest }, branch }: { run: RunView; branch: BranchView }) {
  const isOwner = useIsOwner()
  const [conflicts, setConflicts] = useState<string[]>([])
  const [discarding, setDiscarding] = useState(false)
  const closeConflicts = () => setConflicts([])
  const handOver = useAction(() => engine.call('updateFromBase', { run, toAgent: true }).then(closeConflicts))

  async function update() {
    const { commits, conflicts } = await engine.call('updateFromBase', { run })
    if (conflicts.length) setConflicts(conflicts)
    else
      showDone(
        commits ? `Merged ${plural(commits, 'commit')} from ${branch.base}.` : `It is up to date with ${branch.base}.`,
      )
  }

  async function bring() {
    const { files, conflicts } = await engine.call('applyWorktree', { run })
    if (conflicts.length)
      showFailure(`Nothing was changed, because your checkout conflicts in: ${listPaths(conflicts)}.`)
    else
      showDone(
        files.length
          ? `Brought ${plural(files.length, 'file')} into your checkout, uncommitted.`
          : 'There is nothing new to bring.',
      )
  }

  const path = inBrowser ? undefined : worktree?.path
  const openIn = (app: 'editor' | 'terminal') => () => path && desktop.openFolderIn(path, app).catch(showFailure)
  return (
    <>
      <Menu
        align="end"
        trigger={
          <ChipButton
            className="shrink! min-w-7 @3xl:max-w-72 max-w-40"
            title={`Branch ${branch.name}, from ${branch.base}`}
            disabled={!isOwner}
          >
            <GitBranch size={11} aria-hidden className="shrink-0" />
            <BranchLine branch={branch} pullRequest={pullRequest} className="@max-md:sr-only" />
          </ChipButton>
        }
      >
        <MenuItem icon={GitMerge} onClick={() => update().catch(showFailure)}>
          Update from {branch.base}
        </MenuItem>
        <MenuItem icon={FolderInput} onClick={() => bring().catch(showFailure)}>
          Bring into my checkout
        </MenuItem>
        <MenuItem icon={Code} disabled={!path} onClick={openIn('editor')}>
          Open in my editor
        </MenuItem>
        <MenuItem icon={SquareTerminal} disabled={!path} onClick={openIn('terminal')}>
          Open a terminal
        </MenuItem>
        {pullRequest && (
          <MenuItem icon={GitPullRequest} onClick={() => desktop.openExternal(pullRequest.url).catch(showFailure)}>
            Show pull request #{pullRequest.number}
          </MenuItem>
        )}
        <MenuSeparator />
        <MenuItem icon={Trash2} danger onClick={() => setDiscarding(true)}>
          Discard uncommitted work…
        </MenuItem>
      </Menu>
      {conflicts.length > 0 && (
        <Dialog
          title={`The work conflicts with ${branch.base}`}
          description={`Nothing was changed. The agent can merge it and resolve the conflicts in: ${listPaths(conflicts)}.`}
          onClose={closeConflicts}
        >
          <form onSubmit={handOver.run}>
            <FormActions verb="Send to the agent" action={handOver} onCancel={closeConflicts} />
          </form>
        </Dialog>
      )}
      {discarding && (
        <ConfirmDialog
          title="Discard the uncommitted work?"
          description={`The worktree is deleted. The branch ${branch.name} keeps its commits.`}
          verb="Discard"
          onConfirm={() => engine.call('discardWorktree', { run })}
          onClose={() => setDiscarding(false)}
        />
      )}
    </>
  )
}
