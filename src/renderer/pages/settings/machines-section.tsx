import { Refusal } from '../../../protocol/errors'
import type { MachineSettings, Settings } from '../../../protocol/settings'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { Chip } from '../../ui/chip'
import { ActionsRow, EmptyRow, Group, Labelled } from '../../ui/rows'
import {
  AddEntry,
  DescriptionField,
  EntryActions,
  type EntryForm,
  type Fields,
  PairsField,
  TestableRow,
} from './entry-dialog'
import { readCommandLine, readPairs, writeCommandLine, writePairs } from './entry-text'

type Form = ReturnType<typeof formOf>

const CODE = 'field font-mono text-sm'

const lineOf = ([command, ...args]: string[] = []) => writeCommandLine({ command, args })

function wordsOf(line: string): string[] {
  if (!line.trim()) return []
  const { command, args } = readCommandLine(line)
  return [command, ...args]
}

function formOf(machine: Partial<MachineSettings> = {}) {
  const { ssh = [], slurm, command, slots = 4, node = '', setup = '', description = '' } = machine
  return {
    ...{ node, setup, description },
    kind: command ? 'command' : slurm ? 'slurm' : 'ssh',
    ssh: lineOf([ssh].flat()),
    slurm: lineOf(slurm),
    command: lineOf(command),
    slots: String(slots),
    env: writePairs(machine.env, '='),
  }
}

function entryOf(form: Form) {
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

function MachineFields({ form, bind }: Fields<Form>) {
  return (
    <>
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
      <PairsField label="Environment variables" placeholder="CI=1" {...bind('env')} />
      <DescriptionField {...bind('description')} />
    </>
  )
}

const MACHINE: EntryForm<Form> = {
  block: 'machines',
  noun: 'a machine',
  exampleName: 'box',
  kinds: [
    { value: 'ssh', label: 'SSH' },
    { value: 'slurm', label: 'Slurm' },
    { value: 'command', label: 'Command' },
  ],
  formOf: ({ machines }, name = '') => formOf(machines[name]),
  entryOf,
  Fields: MachineFields,
}

function MachineRow({ name, machine, settings }: { name: string; machine: MachineSettings; settings: Settings }) {
  const { ssh, slurm, command, slots, description } = machine
  async function test() {
    const { summary, lacks } = await engine.call('testMachine', { name })
    return (
      <>
        Connected: {summary}.<span className="block text-warn">{lacks.join(' ')}</span>
      </>
    )
  }
  const line = lineOf(command ?? [...(ssh ? ['ssh', ssh].flat() : []), ...(slurm ? ['srun', ...slurm] : [])])
  return (
    <TestableRow
      name={name}
      chips={<Chip>{plural(slots, 'slot')}</Chip>}
      description={description}
      line={line}
      onTest={test}
    >
      <EntryActions of={MACHINE} name={name} settings={settings} />
    </TestableRow>
  )
}

export function MachinesSection({ settings }: { settings: Settings }) {
  const machines = Object.entries(settings.machines)
  return (
    <Group
      title="Your machines"
      note="Subagents can work on these. Each needs sh, git, and Node 22 or later. Keys, secret files and model requests stay here."
    >
      {!machines.length && <EmptyRow>There are none yet.</EmptyRow>}
      {machines.map(([name, machine]) => (
        <MachineRow key={JSON.stringify([name, machine])} name={name} machine={machine} settings={settings} />
      ))}
      <ActionsRow>
        <AddEntry of={MACHINE} settings={settings}>
          Add a machine…
        </AddEntry>
      </ActionsRow>
    </Group>
  )
}
