import { useState } from 'react'
import type { ProviderView } from '../../../protocol/api/setup'
import { formatModel } from '../../../protocol/format'
import type { Settings } from '../../../protocol/settings'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/client'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { KeyDialog } from '../../features/setup/key-dialog'
import { LocalServerRow } from '../../features/setup/local-server-row'
import { Button } from '../../ui/button'
import { ConfirmDialog } from '../../ui/confirm-dialog'
import { ErrorText } from '../../ui/page'
import { ActionsRow, EmptyRow, Group, Row } from '../../ui/rows'
import { ContextWindows } from './context-windows'
import { CustomProviderDialog } from './custom-provider-dialog'
import { ModelRow } from './model-row'
import { saveSetting } from './save'

function whereKeyIs({ key, variable }: ProviderView): string {
  if (key === null) return 'No key yet'
  return {
    environment: `Key from the environment${variable ? ` (${variable})` : ''}`,
    keychain: "Key in your system's keychain",
    file: 'Key in a file that only you can read, as there is no system keychain',
    config: 'Key set in config.json',
    'not-needed': 'Needs no key',
  }[key]
}

const isStored = ({ key }: ProviderView) => key === 'keychain' || key === 'file'

function ProviderRow({ provider, models, baseUrl }: { provider: ProviderView; models: number; baseUrl?: string }) {
  const [dialog, setDialog] = useState<'key' | 'remove' | null>(null)
  const close = () => setDialog(null)
  const { id, name, kind, key } = provider

  async function remove() {
    if (isStored(provider)) await engine.call('setKey', { provider: id, key: null })
    if (kind === 'custom') await saveSetting(['providers', id])
  }

  const facts = [whereKeyIs(provider), models > 0 && plural(models, 'model'), baseUrl]
  return (
    <Row title={name} description={facts.filter(Boolean).join(' · ')}>
      {key !== 'environment' && key !== 'config' && (
        <Button onClick={() => setDialog('key')}>{isStored(provider) ? 'Change key…' : 'Set key…'}</Button>
      )}
      {(isStored(provider) || kind === 'custom') && (
        <Button aria-label={`Remove ${name}`} onClick={() => setDialog('remove')}>
          Remove…
        </Button>
      )}
      {dialog === 'key' && <KeyDialog providers={[provider]} onClose={close} />}
      {dialog === 'remove' && (
        <ConfirmDialog
          title={kind === 'custom' ? `Remove ${name}?` : `Remove the key for ${name}?`}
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
  const inUse = data.providers.filter(({ key, kind }) => key !== null || kind === 'custom')

  return (
    <>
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
      </Group>
      <Group title="Providers">
        {inUse.length === 0 && <EmptyRow>None has a key yet.</EmptyRow>}
        {inUse.map((provider) => (
          <ProviderRow
            key={provider.id}
            provider={provider}
            models={data.models.filter((model) => model.provider === provider.id).length}
            baseUrl={settings.providers[provider.id]?.baseUrl}
          />
        ))}
        <ActionsRow>
          <Button onClick={() => setDialog('key')}>Add a key…</Button>
          <Button onClick={() => setDialog('custom')}>Add a custom provider…</Button>
        </ActionsRow>
      </Group>
      <Group title="Local servers" note="Connecting reads the server's list of models and adds it as a provider.">
        {data.localServers.map((server) => (
          <LocalServerRow key={server.id} server={server} saved={settings.providers[server.id]?.baseUrl} />
        ))}
      </Group>
      <ContextWindows settings={settings} view={data} />
      {dialog === 'key' && <KeyDialog providers={data.providers} onClose={close} />}
      {dialog === 'custom' && <CustomProviderDialog taken={data.providers.map(({ id }) => id)} onClose={close} />}
    </>
  )
}
