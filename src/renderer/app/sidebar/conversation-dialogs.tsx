import { useState } from 'react'
import type { ConversationSummary } from '../../../protocol/api/views'
import { isLive } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/client'
import { navigate, useNavigation } from '../../state/navigation'
import { ConfirmDialog } from '../../ui/confirm-dialog'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/use-action'

interface Props {
  conversation: ConversationSummary
  onClose: () => void
}

export function RenameDialog({ conversation, onClose }: Props) {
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

export function DeleteDialog({ conversation, onClose }: Props) {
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
