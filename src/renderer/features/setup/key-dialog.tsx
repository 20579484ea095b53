import { useState } from 'react'
import type { ProviderView } from '../../../protocol/api/setup'
import { engine } from '../../client/engine'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { Labelled } from '../../ui/rows'

const BEST_KNOWN = ['anthropic', 'openai', 'google', 'openrouter']

/** Takes a key for one of `providers`. */
export function KeyDialog({ providers, onClose }: { providers: ProviderView[]; onClose: () => void }) {
  const ordered = [
    ...BEST_KNOWN.flatMap((known) => providers.filter(({ id }) => id === known)),
    ...providers.filter(({ id, signIn }) => !BEST_KNOWN.includes(id) && signIn !== 'plan'),
  ]
  const [provider, setProvider] = useState(ordered[0]?.id ?? '')
  const [key, setKey] = useState('')
  const save = useAction(() => engine.call('setKey', { provider, key }).then(onClose))
  const { name, variable } = providers.find(({ id }) => id === provider) ?? {}

  return (
    <Dialog
      title={providers.length === 1 ? `Key for ${name}` : 'Add a key'}
      description="It is kept in your system's keychain, or failing that in a file that only you can read."
      onClose={onClose}
    >
      <form onSubmit={save.run} className="flex flex-col gap-3">
        {providers.length > 1 && (
          <Labelled label="Provider">
            <Select value={provider} onChange={(event) => setProvider(event.target.value)}>
              {ordered.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
          </Labelled>
        )}
        <Labelled label="API key" hint={variable && `Or set ${variable} before you start Offshoot.`}>
          <input type="password" value={key} onChange={(event) => setKey(event.target.value)} className="field" />
        </Labelled>
        <FormActions verb="Save" action={save} disabled={!key.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}
