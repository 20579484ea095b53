import { useState } from 'react'
import type { Installation, PluginView } from '../../../protocol/api/extensions'
import { desktop, engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { PluginSwitch } from '../../features/setup/plugin-switch'
import { describeUse, findAgents } from '../../features/setup/words'
import { Button } from '../../ui/button'
import { Dialog, DialogActions, FormActions } from '../../ui/dialog'
import { useAction, useForm } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { Labelled } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { splitList } from './setting-rows'

export function InstallDialog({ onDone, onClose }: { onDone: (result: Installation) => void; onClose: () => void }) {
  const title = 'Install a plugin'
  const { form, set, bind, finish } = useForm(title, { source: '', only: '' }, onClose)
  const [replace, setReplace] = useState(false)
  const install = useAction(async () => {
    const only = splitList(form.only)
    onDone(await engine.call('installPlugin', { source: form.source, only: only[0] ? only : undefined, replace }))
    finish()
  })
  async function browse() {
    const folder = await desktop.pickFolder("Choose a plugin's folder")
    if (folder) set('source', folder)
  }

  return (
    <Dialog
      title={title}
      description="Install only what you trust: a plugin's hooks and MCP servers run as programs on your computer."
      onClose={onClose}
      className="w-[500px]"
    >
      <form onSubmit={install.run} className="flex flex-col gap-3">
        <div className="flex items-end gap-2 *:first:flex-1">
          <Labelled label="Folder or git URL">
            <input className="field" placeholder="https://example.com/plugins.git#branch" {...bind('source')} />
          </Labelled>
          <Button className="h-7" onClick={() => browse().catch(showFailure)}>
            Browse…
          </Button>
        </div>
        <Labelled label="Only these" hint="For a marketplace of several plugins: their names, with commas between.">
          <input className="field" placeholder="All" {...bind('only')} />
        </Labelled>
        <label className="flex items-center gap-2 text-[13px]">
          <input type="checkbox" checked={replace} onChange={(event) => setReplace(event.target.checked)} />
          Replace a plugin of the same name, to update it
        </label>
        <FormActions
          verb={install.pending ? 'Installing…' : 'Install'}
          action={install}
          disabled={!form.source.trim()}
          onCancel={finish}
        />
      </form>
    </Dialog>
  )
}

export function PluginAgentsDialog(props: { plugin: string; plugins: PluginView[]; onClose: () => void }) {
  const { plugin, plugins, onClose } = props
  const { data = [], error } = useQuery('agents', {}, whenSetupChanges)
  const own = findAgents(data, '').filter(({ source, unusable }) => ['user', 'built-in'].includes(source) && !unusable)
  return (
    <Dialog
      title={`Agents with ${plugin}`}
      description="A subagent with nothing switched off has the plugins of the agent that calls it."
      onClose={onClose}
    >
      <ErrorText>{error}</ErrorText>
      <ul className="card min-h-0 divide-y overflow-y-auto">
        {own.map((agent) => (
          <li key={agent.name} className="flex items-center gap-2 px-3 py-2">
            <span className="truncate">{agent.name}</span>
            <span className="mr-auto shrink-0 text-muted text-sm">{describeUse(agent)}</span>
            <PluginSwitch agent={agent} plugin={plugin} plugins={plugins} label={agent.name} />
          </li>
        ))}
      </ul>
      <DialogActions>
        <Button onClick={onClose}>Done</Button>
      </DialogActions>
    </Dialog>
  )
}
