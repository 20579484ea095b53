import type { ModelsView } from '../../../protocol/api/setup'
import type { Settings } from '../../../protocol/settings'
import { Group } from '../../ui/rows'
import { NumberRow } from './setting-rows'

/** Below this, the system prompt, the tools and a file or two leave an agent no room to work. */
const CRAMPED_TOKENS = 16_000

const problemWith = (tokens: number) =>
  Number.isSafeInteger(tokens) && tokens > 0 ? undefined : 'Enter a whole number of tokens above 0.'

/** For the models that the user's config lists, whose real window only the person may know. */
export function ContextWindows({ settings, view }: { settings: Settings; view: ModelsView }) {
  const rows = Object.entries(settings.providers).flatMap(([provider, { models }]) =>
    models.flatMap(({ id, contextWindow }, index) => {
      const ref = `${provider}/${id}`
      const tokens = contextWindow ?? view.models.find((model) => model.ref === ref)?.contextWindow
      if (!tokens) return []
      return (
        <NumberRow
          key={ref}
          path={['providers', provider, 'models', index, 'contextWindow']}
          title={ref}
          description={
            tokens < CRAMPED_TOKENS && 'Small for an agent. If the server allows more, raise it there and here.'
          }
          value={tokens}
          whole
          problemWith={problemWith}
        />
      )
    }),
  )
  if (rows.length === 0) return null
  return (
    <Group
      title="Context windows"
      note="In tokens. Enter what each model really runs with. If a local server does not tell, 4,096 is assumed."
    >
      {rows}
    </Group>
  )
}
