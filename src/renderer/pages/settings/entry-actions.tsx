import { Pencil, Trash2 } from 'lucide-react'
import { useState } from 'react'
import type { Settings } from '../../../protocol/settings'
import { IconButton } from '../../ui/button'
import { ConfirmDialog } from '../../ui/confirm-dialog'
import { EntryDialog } from './entry-dialog'
import { saveSetting } from './save'

/** Edit and Remove, for an MCP server or an external agent in the user's config. */
export function EntryActions(entry: { block: 'mcp' | 'acp'; name: string; settings: Settings }) {
  const { block, name } = entry
  const [dialog, setDialog] = useState<'edit' | 'remove' | null>(null)
  const close = () => setDialog(null)
  return (
    <div className="-mr-1.5 flex">
      <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setDialog('edit')} />
      <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog('remove')} />
      {dialog === 'edit' && <EntryDialog {...entry} onClose={close} />}
      {dialog === 'remove' && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          description="Its entry is deleted from config.json, and agents can no longer use it. Nothing is uninstalled."
          verb="Remove"
          onConfirm={() => saveSetting([block, name])}
          onClose={close}
        />
      )}
    </div>
  )
}
