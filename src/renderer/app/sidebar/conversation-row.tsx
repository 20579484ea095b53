import { Archive, ArchiveRestore, Download, Ellipsis, Pencil, Pin, PinOff, Trash2 } from 'lucide-react'
import { type MouseEvent, memo, useState } from 'react'
import type { ConversationSummary } from '../../../protocol/api/views'
import { isLive, type Status } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useArchiving } from '../../features/ship/archiving'
import { BranchLine } from '../../features/ship/branch-line'
import { exportConversation } from '../../state/actions'
import { navigate, useNavigation } from '../../state/navigation'
import { type Row, useOverview } from '../../state/overview'
import { Age } from '../../ui/age'
import { IconButton } from '../../ui/button'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { ContextMenu, Menu, MenuItem, MenuSeparator } from '../../ui/menu'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'

interface Props {
  conversation: ConversationSummary
  onClose: () => void
}

function RenameDialog({ conversation, onClose }: Props) {
  const [label, setLabel] = useState(conversation.label)
  const rename = useAction(() => engine.call('organize', { run: conversation.key, label }).then(onClose))
  return (
    <Dialog title="Rename the conversation" onClose={onClose}>
      <form onSubmit={rename.run} className="flex flex-col gap-3">
        <input
          aria-label="Title"
          value={label}
          maxLength={200}
          onChange={(event) => setLabel(event.target.value)}
          onFocus={(event) => event.target.select()}
          className="field"
        />
        <FormActions verb="Rename" action={rename} disabled={!label.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

function DeleteDialog({ conversation, onClose }: Props) {
  const { key, label, children, liveChildren } = conversation
  const description = [
    (isLive(conversation) || liveChildren > 0) && 'Its work is stopped.',
    `Its history${children > 0 ? `, with that of ${plural(children, 'subagent')},` : ''} is deleted for good.`,
    'Its forks, and the files in your project, stay as they are.',
  ]

  async function remove() {
    if (useNavigation.getState().conversation === key) navigate.forgetConversation()
    await engine.call('delete', { run: key })
  }

  return (
    <ConfirmDialog
      title={`Delete “${label}”?`}
      description={description.filter(Boolean).join(' ')}
      verb="Delete"
      onConfirm={remove}
      onClose={onClose}
    />
  )
}

const DEEPEST_INDENT = 3

/** The state of the conversation together with everything below it. */
function treeStatus({ status, interrupted, liveChildren }: ConversationSummary, needsYou: boolean): Status {
  if (needsYou) return 'blocked'
  if (interrupted || status === 'paused') return 'paused'
  return liveChildren > 0 ? 'running' : status
}

function Item({ conversation, depth, current }: Row & { current: boolean }) {
  const { key: run, label, fork, pinned, archived, children, commandSteps, liveChildren, updatedAt } = conversation
  const needsYou = useOverview(({ data }) => data?.requests.some((request) => request.conversation === run) ?? false)
  const [dialog, setDialog] = useState<'rename' | 'delete' | null>(null)
  const status = treeStatus(conversation, needsYou)
  const parts = children + commandSteps

  const organize = (change: { pinned: boolean } | { archived: boolean }) =>
    engine.call('organize', { run, ...change }).catch(showFailure)

  const archiving = useArchiving(conversation)

  function open(event: MouseEvent) {
    event.preventDefault()
    navigate.toConversation(run)
  }

  const items = (
    <>
      <MenuItem icon={Pencil} onClick={() => setDialog('rename')}>
        Rename…
      </MenuItem>
      <MenuItem icon={pinned ? PinOff : Pin} onClick={() => organize({ pinned: !pinned })}>
        {pinned ? 'Unpin' : 'Pin'}
      </MenuItem>
      <MenuItem
        icon={archived ? ArchiveRestore : Archive}
        onClick={archived ? () => organize({ archived: false }) : archiving.start}
      >
        {archived ? 'Unarchive' : 'Archive'}
      </MenuItem>
      <MenuItem icon={Download} onClick={() => exportConversation(run)}>
        Export…
      </MenuItem>
      <MenuSeparator />
      <MenuItem icon={Trash2} danger onClick={() => setDialog('delete')}>
        Delete…
      </MenuItem>
    </>
  )

  const link = (
    <a
      href={`#${run}`}
      title={label}
      draggable={false}
      aria-current={current && 'page'}
      onClick={open}
      style={{ paddingLeft: 7 + 16 * Math.min(depth, DEEPEST_INDENT) }}
      className="flex min-h-[30px] pointer-coarse:min-h-10 cursor-default select-none items-center gap-[7px] rounded-md py-1 pr-2 group-hover:bg-hover aria-[current=page]:bg-selected"
    >
      <StatusIcon status={status} />
      <span className="min-w-0 flex-1">
        <span className="flex items-center gap-1.5">
          <span className="flex-1 truncate">{label}</span>
          {pinned && <Pin size={11} role="img" aria-label="Pinned" className="shrink-0 text-muted" />}
          <span className="min-w-5 shrink-0 text-right text-muted text-sm tabular-nums group-hover:opacity-0 group-has-[button:focus-visible,[data-popup-open]]:opacity-0">
            {isLive({ status }) && parts > 0 ? `${parts - liveChildren}/${parts}` : <Age at={updatedAt} />}
          </span>
        </span>
        <BranchLine {...conversation} className="-mt-0.5 text-muted text-sm" />
        {fork && (
          <span className="-mt-0.5 block truncate text-muted text-sm">
            {fork.by === 'agent' ? 'Forked by the agent' : 'Forked by you'}
          </span>
        )}
      </span>
    </a>
  )

  return (
    <li className="group relative">
      <ContextMenu area={link}>{items}</ContextMenu>
      <Menu
        trigger={
          <IconButton
            icon={Ellipsis}
            label="More actions"
            className="absolute top-[3px] right-1 opacity-0 focus-visible:opacity-100 group-hover:opacity-100 group-has-data-popup-open:opacity-100"
          />
        }
      >
        {items}
      </Menu>
      {archiving.dialog}
      {dialog === 'rename' && <RenameDialog conversation={conversation} onClose={() => setDialog(null)} />}
      {dialog === 'delete' && <DeleteDialog conversation={conversation} onClose={() => setDialog(null)} />}
    </li>
  )
}

/** Every read of the overview makes new objects, several times a second while agents work, so rows compare by value. */
export const ConversationRow = memo(Item, (before, after) => JSON.stringify(before) === JSON.stringify(after))
