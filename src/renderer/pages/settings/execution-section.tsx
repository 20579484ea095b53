import type { z } from 'zod'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { Group } from '../../ui/rows'
import { HistoryGroup } from './history-group'
import { SchemaRow } from './schema-row'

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
