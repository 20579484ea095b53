import { useId, useState } from 'react'
import type { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenTreesChange } from '../../client/use-query'
import { runCommand } from '../../state/actions'
import { Button } from '../../ui/button'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { Switch } from '../../ui/inputs'
import { Group, Labelled, Row } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { saveSetting } from './save'
import { SchemaRow } from './setting-rows'

const KEEP_DAYS = ['history', 'keepDays']
const SUGGESTED_DAYS = 90
/** Measuring walks a folder, so it is not repeated for every step that an agent takes. */
const MEASURE_EVERY_MS = 5000

function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} KB`
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`
}

/** The number is never saved as it is typed: the 3 on the way to 365 would delete a year's work. */
function PruningDialog({ keepDays, onClose }: { keepDays: number; onClose: () => void }) {
  const [text, setText] = useState(String(keepDays || SUGGESTED_DAYS))
  const save = useAction(async () => {
    const days = Number(text)
    if (!Number.isSafeInteger(days) || days < 1) throw new Refusal('Enter a whole number of days, 1 or more.')
    await saveSetting(KEEP_DAYS, days)
    onClose()
  })
  return (
    <Dialog
      title="Delete old conversations?"
      description="From now on, those that have rested for longer than this are deleted for good, with their subagents. Pinned ones stay, as do any with work that is unfinished or not yet applied."
      onClose={onClose}
    >
      <form noValidate onSubmit={save.run} className="flex flex-col gap-3">
        <Labelled label="Days to keep conversations">
          <input
            type="number"
            min={1}
            value={text}
            onChange={(event) => setText(event.target.value)}
            className="field w-24"
          />
        </Labelled>
        <FormActions danger verb="Delete older ones" action={save} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

function HistoryGroup({ keepDays }: { keepDays: number }) {
  const { data, error } = useQuery('storage', {}, whenTreesChange, { throttleMs: MEASURE_EVERY_MS })
  const [asking, setAsking] = useState(false)
  const cleanUp = useAction(() => engine.call('cleanUp', {}))
  const id = useId()
  return (
    <Group title="History">
      <Row
        title="Size on disk"
        description={
          data ? `${plural(data.conversations, 'conversation')}, with the copies kept for undo.` : 'Measuring…'
        }
        error={error}
      >
        <span className="tabular-nums">{data && formatBytes(data.bytes)}</span>
      </Row>
      <Row
        title="Copies for Undo and worktrees"
        description="Cleaning up removes those that no Undo, worktree or discarded work needs."
        error={cleanUp.error}
      >
        <span className="tabular-nums">{data && formatBytes(data.snapshotBytes)}</span>
        <Button aria-busy={cleanUp.pending} onClick={cleanUp.run}>
          Clean up
        </Button>
      </Row>
      <Row
        title="Delete old conversations"
        description={keepDays ? `After ${plural(keepDays, 'day')} of rest, unless they are pinned.` : 'All are kept.'}
        controlId={id}
      >
        {keepDays > 0 && <Button onClick={() => setAsking(true)}>Change…</Button>}
        <Switch
          id={id}
          aria-describedby={`${id}-about`}
          checked={keepDays > 0}
          onCheckedChange={(on) => (on ? setAsking(true) : saveSetting(KEEP_DAYS).catch(showFailure))}
        />
      </Row>
      <Row
        title="Import a conversation"
        description="From a JSON export. To export one, use its menu in the left panel."
      >
        <Button onClick={() => runCommand('import')}>Import…</Button>
      </Row>
      {asking && <PruningDialog keepDays={keepDays} onClose={() => setAsking(false)} />}
    </Group>
  )
}

/** The rows of one block of the config, by key. */
function rowsOf(settings: Settings, block: 'subagents' | 'workflows' | 'worktree') {
  const values: Record<string, unknown> = settings[block]
  const shape: Record<string, z.ZodType> = settingsSchema.shape[block].unwrap().shape
  return Object.entries(shape).map(([key, schema]) => (
    <SchemaRow key={key} path={[block, key]} schema={schema} value={values[key]} />
  ))
}

export function ExecutionSection({ settings }: { settings: Settings }) {
  const subagents = rowsOf(settings, 'subagents')
  // The schema lists the limits first.
  const limits = subagents.findIndex(({ key }) => key === 'model')
  return (
    <>
      <Group title="Subagents" note="A limit of 0 means no limit.">
        {subagents.slice(0, limits)}
      </Group>
      <Group title="Workflows">{rowsOf(settings, 'workflows')}</Group>
      <Group
        title="Worktrees"
        note="How the separate folder of an isolated subagent is prepared, so that tests run in it."
      >
        {rowsOf(settings, 'worktree')}
      </Group>
      <Group title="How agents run">
        {subagents.slice(limits)}
        <SchemaRow path={['renewCache']} schema={settingsSchema.shape.renewCache} value={settings.renewCache} />
        <SchemaRow
          path={['idleTimeoutSeconds']}
          schema={settingsSchema.shape.idleTimeoutSeconds}
          value={settings.idleTimeoutSeconds}
        />
      </Group>
      <HistoryGroup keepDays={settings.history.keepDays} />
    </>
  )
}
