import type { ProviderView } from '../../../protocol/api/setup'
import { engine } from '../../client/engine'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { Labelled } from '../../ui/rows'

const BEST_KNOWN = ['anthropic', 'openai', 'google', 'openrouter']

/** Takes a key for one of `providers`. */
export function KeyDialog({ providers, onClose }: { providers: ProviderView[]; onClose: () => void }) {
  const ordered = [
    ...BEST_KNOWN.flatMap((known) => providers.filter(({ id }) => id === known)),
    ...providers.filter(({ id, signIn }) => !BEST_KNOWN.includes(id) && signIn !== 'plan'),
  ]
  const title = providers.length === 1 ? `Key for ${providers[0]?.name}` : 'Add a key'
  const { form, bind, finish } = useForm(title, { provider: ordered[0]?.id ?? '', key: '' }, onClose)
  const save = useAction(() => engine.call('setKey', form).then(finish))
  const variable = providers.find(({ id }) => id === form.provider)?.variable

  return (
    <Dialog
      title={title}
      description="It is kept in your system's keychain, or failing that in a file that only you can read."
      onClose={onClose}
    >
      <form onSubmit={save.run} className="flex flex-col gap-3">
        {providers.length > 1 && (
          <Labelled label="Provider">
            <Select {...bind('provider')}>
              {ordered.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
          </Labelled>
        )}
        <Labelled label="API key" hint={variable && `Or set ${variable} before you start Offshoot.`}>
          <input type="password" {...bind('key')} className="field" />
        </Labelled>
        <FormActions verb="Save" action={save} disabled={!form.key.trim()} onCancel={finish} />
      </form>
    </Dialog>
  )
}
