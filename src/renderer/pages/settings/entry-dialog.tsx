// What MCP servers, external agents and machines share: each is a named entry in a block of the user's config.
import { Pencil, Trash2 } from 'lucide-react'
import { type ComponentProps, type ReactNode, useState } from 'react'
import type { Settings } from '../../../protocol/settings'
import { showInvisible } from '../../../protocol/text'
import { Button, IconButton } from '../../ui/button'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { Segmented } from '../../ui/inputs'
import { ErrorText } from '../../ui/page'
import { Labelled, Row } from '../../ui/rows'
import { readNewName, type SettingValue, saveChangedFields, saveSetting } from './save'

type Texts = Record<string, string> & { kind: string }
export type Fields<Form extends Texts> = Pick<ReturnType<typeof useForm<Form>>, 'form' | 'bind'>

/** How the entries of one block are edited. */
export interface EntryForm<Form extends Texts> {
  block: 'mcp' | 'acp' | 'machines'
  /** With its article. */
  noun: string
  exampleName: string
  kinds?: { value: string; label: string }[]
  /** Without a name, it is the form for a new entry. */
  formOf(settings: Settings, name?: string): Form
  /** Throws a refusal for what is wrong. Fields that are empty are left out, so that the file stays short. */
  entryOf(form: Form): Record<string, SettingValue>
  Fields(props: Fields<Form>): ReactNode
}

interface EntryProps<Form extends Texts> {
  of: EntryForm<Form>
  settings: Settings
  /** The entry to edit. Without it, one is added. */
  name?: string
}

function EntryDialog<Form extends Texts>({ of, settings, name, onClose }: EntryProps<Form> & { onClose: () => void }) {
  const before = of.formOf(settings, name)
  const title = name ? `Edit ${name}` : `Add ${of.noun}`
  const { form, set, bind, finish } = useForm<Form & { newName: string }>(title, { ...before, newName: '' }, onClose)

  const save = useAction(async () => {
    const path = [of.block, name ?? readNewName(form.newName, Object.keys(settings[of.block]), of.exampleName)]
    const entry = of.entryOf(form)
    if (name && form.kind === before.kind) await saveChangedFields(path, of.entryOf(before), entry)
    else await saveSetting(path, JSON.parse(JSON.stringify(entry)))
    finish()
  })

  return (
    <Dialog title={title} onClose={onClose} className="w-[540px]">
      <form noValidate onSubmit={save.run} className="flex flex-col gap-3">
        <div className="flex items-end gap-3 empty:hidden *:min-w-0 *:first:has-[label]:flex-1">
          {!name && (
            <Labelled label="Name">
              <input className="field" placeholder={of.exampleName} {...bind('newName')} />
            </Labelled>
          )}
          {of.kinds && (
            <Segmented label="Kind" value={form.kind} choices={of.kinds} onChange={(kind) => set('kind', kind)} />
          )}
        </div>
        <of.Fields form={form} bind={bind} />
        <FormActions verb={name ? 'Save' : 'Add'} action={save} onCancel={finish} />
      </form>
    </Dialog>
  )
}

/** A box of `NAME=value` lines or the like. */
export function PairsField({ label, ...box }: { label: string } & ComponentProps<'textarea'>) {
  return (
    <Labelled label={label} hint="One on each line. Write {env:NAME} to keep a secret out of config.json.">
      <textarea
        className="field field-sizing-content h-auto max-h-32 min-h-12 resize-none py-1 font-mono text-sm"
        {...box}
      />
    </Labelled>
  )
}

export function DescriptionField(box: ComponentProps<'input'>) {
  return (
    <Labelled label="Description" hint="Tells the delegating agent when to use it.">
      <input className="field" {...box} />
    </Labelled>
  )
}

export function AddEntry<Form extends Texts>({ children, ...entry }: EntryProps<Form> & { children: string }) {
  const [adding, setAdding] = useState(false)
  return (
    <>
      <Button onClick={() => setAdding(true)}>{children}</Button>
      {adding && <EntryDialog {...entry} onClose={() => setAdding(false)} />}
    </>
  )
}

/** Edit and Remove. */
export function EntryActions<Form extends Texts>(entry: Required<EntryProps<Form>>) {
  const { of, name } = entry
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
          onConfirm={() => saveSetting([of.block, name])}
          onClose={close}
        />
      )}
    </div>
  )
}

interface TestableRowProps {
  name: string
  chips: ReactNode
  description?: string
  /** The command line that leads to it. */
  line: string
  /** Connects to it, and resolves with what to say of that. */
  onTest: () => Promise<ReactNode>
  children: ReactNode
}

/** Key it by all of its entry: the result of a test says nothing about one that has changed since. */
export function TestableRow({ name, chips, description, line, onTest, children }: TestableRowProps) {
  const [answer, setAnswer] = useState<ReactNode>()
  const test = useAction(async () => {
    setAnswer(undefined)
    setAnswer(await onTest())
  })
  return (
    <Row
      title={name}
      chips={chips}
      description={
        <>
          {description && <span className="block">{description}</span>}
          <code>{showInvisible(line)}</code>
        </>
      }
      below={
        <>
          {(test.pending || answer) && (
            <p role="status" className={`text-sm ${answer ? 'text-accent' : 'text-muted'}`}>
              {answer ?? 'Connecting…'}
            </p>
          )}
          <ErrorText>{test.error}</ErrorText>
        </>
      }
    >
      <Button aria-label={`Test ${name}`} aria-busy={test.pending} onClick={test.run}>
        Test
      </Button>
      {children}
    </Row>
  )
}
