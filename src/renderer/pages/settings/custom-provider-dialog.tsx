import { useState } from 'react'
import { Refusal } from '../../../protocol/errors'
import { MODEL_APIS } from '../../../protocol/models'
import { engine } from '../../client/client'
import { readAddress } from '../../features/setup/address'
import { Dialog, FormActions } from '../../ui/dialog'
import { Labelled } from '../../ui/rows'
import { Select } from '../../ui/select'
import { useAction } from '../../ui/use-action'
import { useForm } from '../../ui/use-form'
import { readNewName } from './new-name'
import { saveSetting } from './save'
import { splitList } from './setting-rows'

const API_NAMES: Record<(typeof MODEL_APIS)[number], string> = {
  'anthropic-messages': 'Anthropic Messages',
  'openai-completions': 'OpenAI Chat Completions',
  'openai-responses': 'OpenAI Responses',
  'google-generative-ai': 'Google Gemini',
}

/** `taken` are the ids of the providers that exist. */
export function CustomProviderDialog({ taken, onClose }: { taken: string[]; onClose: () => void }) {
  const { form, bind } = useForm({ id: '', api: 'openai-completions', baseUrl: '', models: '', key: '' })
  // If only the key fails to save, a second try must not be refused for a name that the first one took.
  const [takenAtFirst] = useState(taken)

  const add = useAction(async () => {
    const id = readNewName(form.id, takenAtFirst, 'work')
    const models = splitList(form.models).map((model) => ({ id: model }))
    const baseUrl = readAddress(form.baseUrl)
    if (models.length === 0) throw new Refusal('Name at least one model.')
    await saveSetting(['providers', id], { api: form.api, baseUrl, models })
    if (form.key.trim()) await engine.call('setKey', { provider: id, key: form.key })
    onClose()
  })

  return (
    <Dialog
      title="Add a custom provider"
      description="Any server or gateway that speaks one of these APIs."
      onClose={onClose}
    >
      <form onSubmit={add.run} className="flex flex-col gap-3">
        <div className="grid grid-cols-2 gap-3">
          <Labelled label="Name">
            <input className="field" placeholder="work" {...bind('id')} />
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
          <input className="field" type="password" placeholder="If it needs one" {...bind('key')} />
        </Labelled>
        <FormActions verb="Add" action={add} onCancel={onClose} />
      </form>
    </Dialog>
  )
}
