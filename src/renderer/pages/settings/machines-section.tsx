import { useState } from 'react'
import { Refusal } from '../../../protocol/errors'
import type { MachineSettings, Settings } from '../../../protocol/settings'
import { plural, showInvisible } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { Segmented } from '../../ui/inputs'
import { ErrorText } from '../../ui/page'
import { ActionsRow, EmptyRow, Group, Labelled, Row } from '../../ui/rows'
import { EditAndRemove, LINES, LINES_HINT } from './entry-dialog'
import { readCommandLine, readPairs, writeCommandLine, writePairs } from './entry-text'
import { readNewName, saveChangedFields, saveSetting } from './save'

const KINDS = [
  { value: 'ssh', label: 'SSH' },
  { value: 'slurm', label: 'Slurm' },
  { value: 'command', label: 'Command' },
]
const CODE = 'field font-mono text-sm'

const lineOf = ([command, ...args]: string[] = []) => writeCommandLine({ command, args })

function wordsOf(line: string): string[] {
  if (!line.trim()) return []
  const { command, args } = readCommandLine(line)
  return [command, ...args]
}

function formOf(name: string, machine: Partial<MachineSettings>) {
  const { ssh = [], slurm, command, slots = 4, node = '', setup = '', description = '' } = machine
  return {
    ...{ name, node, setup, description },
    kind: command ? 'command' : slurm ? 'slurm' : 'ssh',
    ssh: lineOf([ssh].flat()),
    slurm: lineOf(slurm),
    command: lineOf(command),
    slots: String(slots),
    env: writePairs(machine.env, '='),
  }
}

/** Fields that are empty are left out, so that the file stays short. */
function entryOf(form: ReturnType<typeof formOf>) {
  const [ssh, command, slots] = [wordsOf(form.ssh), wordsOf(form.command), Number(form.slots)]
  if (form.kind === 'ssh' && !ssh.length) throw new Refusal('Enter the host, such as dev@box.')
  if (form.kind === 'command' && !command.length) throw new Refusal('Enter the command that leads there.')
  if (!Number.isSafeInteger(slots) || slots < 1) throw new Refusal('Enter a whole number of slots, 1 or more.')
  return {
    ssh: form.kind === 'command' ? undefined : ssh.length > 1 ? ssh : ssh[0],
    slurm: form.kind === 'slurm' ? wordsOf(form.slurm) : undefined,
    command: form.kind === 'command' ? command : undefined,
    slots,
    node: form.node.trim() || undefined,
    setup: form.setup.trim() || undefined,
    env: form.env.trim() ? readPairs(form.env, '=') : undefined,
    description: form.description.trim() || undefined,
  }
}

/** Without a `name`, it adds one. */
function MachineDialog({ settings, name, onClose }: { settings: Settings; name?: string; onClose: () => void }) {
  const before = formOf(name ?? '', (name && settings.machines[name]) || {})
  const { form, set, bind } = useForm(before)
  const save = useAction(async () => {
    const path = ['machines', name ?? readNewName(form.name, Object.keys(settings.machines), 'box')]
    if (name && form.kind === before.kind) await saveChangedFields(path, entryOf(before), entryOf(form))
    else await saveSetting(path, JSON.parse(JSON.stringify(entryOf(form))))
    onClose()
  })
  return (
    <Dialog title={name ? `Edit ${name}` : 'Add a machine'} onClose={onClose} className="w-[540px]">
      <form noValidate onSubmit={save.run} className="flex flex-col gap-3">
        <div className="flex items-end gap-3 *:min-w-0 *:first:has-[label]:flex-1">
          {!name && (
            <Labelled label="Name">
              <input className="field" placeholder="box" {...bind('name')} />
            </Labelled>
          )}
          <Segmented label="Kind" value={form.kind} choices={KINDS} onChange={(kind) => set('kind', kind)} />
        </div>
        {form.kind === 'command' ? (
          <Labelled label="Command" hint="Any prefix that runs a program on its stdin and stdout.">
            <input className={CODE} placeholder="docker run -i --rm node:22" {...bind('command')} />
          </Labelled>
        ) : (
          <Labelled
            label={form.kind === 'ssh' ? 'Host' : 'Login node'}
            hint={form.kind === 'ssh' ? 'As you give it to ssh, after any options.' : 'Empty if srun works here.'}
          >
            <input className={CODE} placeholder="dev@box" {...bind('ssh')} />
          </Labelled>
        )}
        {form.kind === 'slurm' && (
          <Labelled label="Arguments for srun">
            <input className={CODE} placeholder="--cpus-per-task=4" {...bind('slurm')} />
          </Labelled>
        )}
        <div className="grid grid-cols-[72px_1fr_1fr] gap-3 *:min-w-0">
          <Labelled label="Slots">
            <input type="number" min={1} className="field" {...bind('slots')} />
          </Labelled>
          <Labelled label="Path of Node">
            <input className={CODE} placeholder="node" {...bind('node')} />
          </Labelled>
          <Labelled label="Set-up command">
            <input className={CODE} placeholder="npm ci" {...bind('setup')} />
          </Labelled>
        </div>
        <Labelled label="Environment variables" hint={LINES_HINT}>
          <textarea className={LINES} placeholder="CI=1" {...bind('env')} />
        </Labelled>
        <Labelled label="Description" hint="Tells the delegating agent when to use it.">
          <input className="field" {...bind('description')} />
        </Labelled>
        <FormActions verb={name ? 'Save' : 'Add'} action={save} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

function MachineRow({ name, machine, settings }: { name: string; machine: MachineSettings; settings: Settings }) {
  const { ssh, slurm, command, slots, description } = machine
  const [answer, setAnswer] = useState<{ summary: string; lacks: string[] }>()
  const test = useAction(async () => {
    setAnswer(undefined)
    setAnswer(await engine.call('testMachine', { name }))
  })
  const line = lineOf(command ?? [...(ssh ? ['ssh', ssh].flat() : []), ...(slurm ? ['srun', ...slurm] : [])])
  return (
    <Row
      title={name}
      chips={<Chip>{plural(slots, 'slot')}</Chip>}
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
              {answer ? `Connected: ${answer.summary}.` : 'Connecting…'}
              {answer && <span className="block text-warn">{answer.lacks.join(' ')}</span>}
            </p>
          )}
          <ErrorText>{test.error}</ErrorText>
        </>
      }
    >
      <Button aria-label={`Test ${name}`} aria-busy={test.pending} onClick={test.run}>
        Test
      </Button>
      <EditAndRemove
        block="machines"
        name={name}
        editor={(close) => <MachineDialog settings={settings} name={name} onClose={close} />}
      />
    </Row>
  )
}

export function MachinesSection({ settings }: { settings: Settings }) {
  const [adding, setAdding] = useState(false)
  const machines = Object.entries(settings.machines)
  return (
    <>
      <Group
        title="Your machines"
        note="Subagents can work on these. Each needs sh, git, and Node 22 or later. Keys, secret files and model requests stay here."
      >
        {!machines.length && <EmptyRow>There are none yet.</EmptyRow>}
        {machines.map(([name, machine]) => (
          // The result of a test says nothing about an entry that has changed since.
          <MachineRow key={JSON.stringify([name, machine])} name={name} machine={machine} settings={settings} />
        ))}
        <ActionsRow>
          <Button onClick={() => setAdding(true)}>Add a machine…</Button>
        </ActionsRow>
      </Group>
      {adding && <MachineDialog settings={settings} onClose={() => setAdding(false)} />}
    </>
  )
}
