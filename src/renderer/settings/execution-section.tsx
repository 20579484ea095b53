import { type Settings, settingsSchema } from '../../protocol/settings'
import { Group } from './rows'
import { SchemaRow } from './schema-row'

const { subagents, idleTimeoutSeconds } = settingsSchema.shape

export function ExecutionSection({ settings }: { settings: Settings }) {
  const values: Record<string, unknown> = settings.subagents
  return (
    <>
      <Group title="Subagents" note="A limit of 0 means no limit.">
        {Object.entries(subagents.unwrap().shape).map(([key, schema]) => (
          <SchemaRow key={key} path={['subagents', key]} schema={schema} value={values[key]} />
        ))}
      </Group>
      <Group title="Model requests">
        <SchemaRow path={['idleTimeoutSeconds']} schema={idleTimeoutSeconds} value={settings.idleTimeoutSeconds} />
      </Group>
    </>
  )
}
