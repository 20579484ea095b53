import { Pencil, Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { Settings } from '../../../protocol/settings'
import { readAddress } from '../../features/setup/address'
import { IconButton } from '../../ui/button'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { Segmented } from '../../ui/inputs'
import { Labelled } from '../../ui/rows'
import { readCommandLine, readPairs, writeCommandLine, writePairs } from './entry-text'
import { readNewName, saveChangedFields, saveSetting } from './save'

type Entry = Partial<Settings['mcp'][string] & Settings['acp'][string]>

const BLOCKS = {
  mcp: { noun: 'MCP server', name: 'docs', command: 'npx -y some-mcp-server' },
  acp: { noun: 'external agent', name: 'gemini', command: 'gemini --acp' },
}
const KINDS = [
  { value: 'command', label: 'Local command' },
  { value: 'url', label: 'Remote address' },
]
export const LINES = 'field field-sizing-content h-auto max-h-32 min-h-12 resize-none py-1 font-mono text-sm'
export const LINES_HINT = 'One on each line. Write {env:NAME} to keep a secret out of config.json.'

function formOf(name: string, entry: Entry) {
  const { url = '', description = '' } = entry
  const [env, headers] = [writePairs(entry.env, '='), writePairs(entry.headers, ': ')]
  return { name, kind: url ? 'url' : 'command', line: writeCommandLine(entry), env, url, headers, description }
}

/** Fields that are empty are left out, so that the file stays short. */
function entryOf(form: ReturnType<typeof formOf>) {
  // Servers also take variables as other programs write them.
  const address = () => (form.url.includes('${') ? form.url.trim() : readAddress(form.url))
  const fields =
    form.kind === 'url'
      ? { url: address(), headers: readPairs(form.headers, ': ') }
      : { ...readCommandLine(form.line), env: readPairs(form.env, '='), description: form.description.trim() }
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value).length > 0))
}

interface EntryDialogProps {
  block: keyof typeof BLOCKS
  settings: Settings
  /** The entry to edit. Without it, one is added. */
  name?: string
  onClose: () => void
}

/** Adds or edits an MCP server or an external agent in the user's config. */
export function EntryDialog({ block, settings, name, onClose }: EntryDialogProps) {
  const words = BLOCKS[block]
  const before = formOf(name ?? '', (name && settings[block][name]) || {})
  const { form, set, bind } = useForm(before)

  const save = useAction(async () => {
    const path = [block, name ?? readNewName(form.name, Object.keys(settings[block]), words.name)]
    const entry = entryOf(form)
    if (!name || form.kind !== before.kind) await saveSetting(path, entry)
    else await saveChangedFields(path, entryOf(before), entry)
    onClose()
  })

  return (
    <Dialog title={name ? `Edit ${name}` : `Add an ${words.noun}`} onClose={onClose} className="w-[500px]">
      <form onSubmit={save.run} className="flex flex-col gap-3">
        <div className="flex items-end gap-3 empty:hidden *:min-w-0 *:first:has-[label]:flex-1">
          {!name && (
            <Labelled label="Name">
              <input className="field" placeholder={words.name} {...bind('name')} />
            </Labelled>
          )}
          {block === 'mcp' && (
            <Segmented label="Kind" value={form.kind} choices={KINDS} onChange={(kind) => set('kind', kind)} />
          )}
        </div>
        {form.kind === 'url' ? (
          <>
            <Labelled label="Address">
              <input className="field" placeholder="https://example.com/mcp" {...bind('url')} />
            </Labelled>
            <Labelled label="Headers" hint={LINES_HINT}>
              <textarea className={LINES} placeholder="Authorization: Bearer {env:TOKEN}" {...bind('headers')} />
            </Labelled>
          </>
        ) : (
          <>
            <Labelled label="Command" hint="With its arguments. Put quotes around any that have spaces.">
              <input className="field font-mono text-sm" placeholder={words.command} {...bind('line')} />
            </Labelled>
            <Labelled label="Environment variables" hint={LINES_HINT}>
              <textarea className={LINES} placeholder="TOKEN={env:TOKEN}" {...bind('env')} />
            </Labelled>
          </>
        )}
        {block === 'acp' && (
          <Labelled label="Description" hint="Tells the delegating agent when to use it.">
            <input className="field" {...bind('description')} />
          </Labelled>
        )}
        <FormActions verb={name ? 'Save' : 'Add'} action={save} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

/** Edit and Remove, for an MCP server or an external agent in the user's config. */
export function EntryActions(entry: { block: 'mcp' | 'acp'; name: string; settings: Settings }) {
  return <EditAndRemove {...entry} editor={(close) => <EntryDialog {...entry} onClose={close} />} />
}

export function EditAndRemove(props: { block: string; name: string; editor(close: () => void): ReactNode }) {
  const { block, name, editor } = props
  const [dialog, setDialog] = useState<'edit' | 'remove' | null>(null)
  const close = () => setDialog(null)
  return (
    <div className="-mr-1.5 flex">
      <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setDialog('edit')} />
      <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog('remove')} />
      {dialog === 'edit' && editor(close)}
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
