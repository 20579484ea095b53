import { useState } from 'react'
import type { ModelsView, ProviderView } from '../../../protocol/api/setup'
import { Refusal } from '../../../protocol/errors'
import { formatModel } from '../../../protocol/format'
import { MODEL_APIS } from '../../../protocol/models'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { AccountRows } from '../../features/setup/account-rows'
import { readAddress } from '../../features/setup/address'
import { KeyDialog } from '../../features/setup/key-dialog'
import { LocalServerRow } from '../../features/setup/local-server-row'
import { Button } from '../../ui/button'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { ErrorText } from '../../ui/page'
import { ActionsRow, EmptyRow, Group, Labelled, Row } from '../../ui/rows'
import { readNewName, saveChangedFields, saveSetting } from './save'
import { ModelRow, NumberRow, SchemaRow, splitList } from './setting-rows'

/** Below this, the system prompt, the tools and a file or two leave an agent no room to work. */
const CRAMPED_TOKENS = 16_000

const TITLES = settingsSchema.shape.titles.unwrap().shape

const problemWith = (tokens: number) =>
  Number.isSafeInteger(tokens) && tokens > 0 ? undefined : 'Enter a whole number of tokens above 0.'

/** For the models that the user's config lists, whose real window only the person may know. */
function ContextWindows({ settings, view }: { settings: Settings; view: ModelsView }) {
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

const API_NAMES: Record<(typeof MODEL_APIS)[number], string> = {
  'anthropic-messages': 'Anthropic Messages',
  'openai-completions': 'OpenAI Chat Completions',
  'openai-responses': 'OpenAI Responses',
  'google-generative-ai': 'Google Gemini',
}

interface ProviderDialogProps {
  settings: Settings
  /** The provider to edit. Without it, one is added. */
  id?: string
  /** The ids that a new one cannot have. */
  taken?: string[]
  onClose: () => void
}

function CustomProviderDialog({ settings, id, taken = [], onClose }: ProviderDialogProps) {
  const old = id ? settings.providers[id] : undefined
  const title = id ? `Edit ${id}` : 'Add a custom provider'
  const before = {
    id: id ?? '',
    api: String(old?.api ?? 'openai-completions'),
    baseUrl: old?.baseUrl ?? '',
    models: old?.models.map((model) => model.id).join(', ') ?? '',
    key: '',
  }
  const { form, bind, finish } = useForm(title, before, onClose)

  const save = useAction(async () => {
    const provider = id ?? readNewName(form.id, taken, 'work')
    const path = ['providers', provider]
    const models = splitList(form.models).map((id) => old?.models.find((model) => model.id === id) ?? { id })
    const entry = { api: form.api, baseUrl: readAddress(form.baseUrl), models }
    if (models.length === 0) throw new Refusal('Name at least one model.')
    const saveKey = async () => form.key.trim() && engine.call('setKey', { provider, key: form.key })
    if (old) {
      await saveKey()
      await saveChangedFields(path, { api: old.api, baseUrl: old.baseUrl, models: old.models }, entry)
    } else {
      // A key can only be stored for a provider that exists.
      await saveSetting(path, entry)
      await saveKey().catch((refusal) => saveSetting(path).then(() => Promise.reject(refusal)))
    }
    finish()
  })

  return (
    <Dialog title={title} description="Any server or gateway that speaks one of these APIs." onClose={onClose}>
      <form onSubmit={save.run} className="flex flex-col gap-3">
        <div className="grid grid-cols-[2fr_3fr] gap-3 *:min-w-0">
          <Labelled label="Name">
            <input className="field" placeholder="work" disabled={Boolean(id)} {...bind('id')} />
          </Labelled>
          <Labelled label="API">
            <Select {...bind('api')}>
              {MODEL_APIS.map((api) => (
                <option key={api} value={api}>
                  {API_NAMES[api]}
                </option>
              ))}
            </Select>
          </Labelled>
        </div>
        <Labelled label="Address">
          <input className="field" placeholder="https://gateway.example.com/v1" {...bind('baseUrl')} />
        </Labelled>
        <Labelled label="Models" hint="Their ids, with commas between. Prices go in config.json.">
          <input className="field" {...bind('models')} />
        </Labelled>
        <Labelled label="API key">
          <input
            className="field"
            type="password"
            placeholder={id ? 'Unchanged' : 'If it needs one'}
            {...bind('key')}
          />
        </Labelled>
        <FormActions verb={id ? 'Save' : 'Add'} action={save} onCancel={finish} />
      </form>
    </Dialog>
  )
}

function whereKeyIs({ key, variable }: ProviderView): string {
  if (key === null) return 'No key yet'
  return {
    environment: `Key from the environment${variable ? ` (${variable})` : ''}`,
    keychain: "Key in your system's keychain",
    file: 'Key in a file that only you can read, as no system keychain could be opened',
    config: 'Key set in config.json',
    'not-needed': 'Needs no key',
    cloud: 'Uses the cloud credentials on this machine',
  }[key]
}

const isStored = ({ key }: ProviderView) => key === 'keychain' || key === 'file'

function ProviderRow({ provider, models, settings }: { provider: ProviderView; models: number; settings: Settings }) {
  const [dialog, setDialog] = useState<'edit' | 'key' | 'remove' | null>(null)
  const close = () => setDialog(null)
  const { id, name, kind, key } = provider
  const isEntry = kind === 'custom' || key === 'cloud'

  async function remove() {
    if (isStored(provider)) await engine.call('setKey', { provider: id, key: null })
    if (!isEntry) return
    await saveSetting(['providers', id])
    const { model, fallbackModel, subagents, titles } = settings
    const choices = { model, fallbackModel, 'subagents.model': subagents.model, 'titles.model': titles.model }
    for (const [path, chosen] of Object.entries(choices))
      if (chosen?.startsWith(`${id}/`)) await saveSetting(path.split('.'))
  }

  const facts = [whereKeyIs(provider), models > 0 && plural(models, 'model'), settings.providers[id]?.baseUrl]
  return (
    <Row title={name} description={facts.filter(Boolean).join(' · ')}>
      {kind === 'custom' && (
        <Button aria-label={`Edit ${name}`} onClick={() => setDialog('edit')}>
          Edit…
        </Button>
      )}
      {key !== 'environment' && key !== 'config' && (
        <Button onClick={() => setDialog('key')}>{isStored(provider) ? 'Change key…' : 'Set key…'}</Button>
      )}
      {(isStored(provider) || isEntry) && (
        <Button aria-label={`Remove ${name}`} onClick={() => setDialog('remove')}>
          Remove…
        </Button>
      )}
      {dialog === 'edit' && <CustomProviderDialog settings={settings} id={id} onClose={close} />}
      {dialog === 'key' && <KeyDialog providers={[provider]} onClose={close} />}
      {dialog === 'remove' && (
        <ConfirmDialog
          title={isEntry ? `Remove ${name}?` : `Remove the key for ${name}?`}
          description="Conversations that use its models are kept, but need another model to go on."
          verb="Remove"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  )
}

export function ModelsSection({ settings }: { settings: Settings }) {
  const { data, error } = useQuery('models', {}, whenSetupChanges)
  const [dialog, setDialog] = useState<'key' | 'custom' | null>(null)
  const close = () => setDialog(null)
  if (!data) return <ErrorText>{error}</ErrorText>
  const inUse = data.providers.filter(
    ({ key, kind, signIn }) => (key !== null && signIn !== 'plan') || kind === 'custom',
  )

  return (
    <>
      <Group title="Providers">
        {inUse.length === 0 && <EmptyRow>None has a key yet.</EmptyRow>}
        {inUse.map((provider) => (
          <ProviderRow
            key={provider.id}
            provider={provider}
            models={data.models.filter((model) => model.provider === provider.id).length}
            settings={settings}
          />
        ))}
        <ActionsRow>
          <Button onClick={() => setDialog('key')}>Add a key…</Button>
          <Button onClick={() => setDialog('custom')}>Add a custom provider…</Button>
        </ActionsRow>
      </Group>
      <Group title="Defaults">
        <ModelRow
          path={['model']}
          title="Default model"
          description={
            data.default ? `Conversations start with ${formatModel(data.default)}.` : 'Add a provider to choose one.'
          }
          value={settings.model ?? null}
          none="Automatic"
        />
        <ModelRow
          path={['fallbackModel']}
          title="Fallback model"
          description="Takes over a run whose own model has been out of service for 45 seconds."
          value={settings.fallbackModel ?? null}
          none="None"
        />
      </Group>
      <Group title="Accounts" note="Sign in, in place of entering a key.">
        <AccountRows providers={data.providers} configured={Object.keys(settings.providers)} />
      </Group>
      <Group title="Local servers" note="Connecting reads the server's list of models and adds it as a provider.">
        {data.localServers.map((server) => (
          <LocalServerRow key={server.id} server={server} saved={settings.providers[server.id]?.baseUrl} />
        ))}
      </Group>
      <Group title="Titles">
        <SchemaRow path={['titles', 'enabled']} schema={TITLES.enabled} value={settings.titles.enabled} />
        {settings.titles.enabled && (
          <ModelRow
            path={['titles', 'model']}
            title="Title model"
            description="Used for the conversations of its own provider."
            value={settings.titles.model ?? null}
            none="The cheapest"
          />
        )}
      </Group>
      <ContextWindows settings={settings} view={data} />
      {dialog === 'key' && <KeyDialog providers={data.providers} onClose={close} />}
      {dialog === 'custom' && (
        <CustomProviderDialog settings={settings} taken={data.providers.map(({ id }) => id)} onClose={close} />
      )}
    </>
  )
}
