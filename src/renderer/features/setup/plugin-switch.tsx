import type { Agent } from '../../../protocol/agents'
import type { PluginView } from '../../../protocol/api/extensions'
import { engine } from '../../client/engine'
import { Switch } from '../../ui/inputs'
import { showFailure } from '../../ui/toast'

interface PluginSwitchProps {
  agent: Agent
  plugin: string
  /** All that there are. */
  plugins: PluginView[]
  label: string
  disabled?: boolean
}

/** Each change builds on the one before, however fast the switches are pressed. */
let changing = Promise.resolve()

async function change({ agent, plugin, plugins }: PluginSwitchProps, on: boolean): Promise<void> {
  const all = plugins.map(({ name }) => name)
  const now = (await engine.call('agents', {})).find(({ name }) => name === agent.name)?.plugins ?? all
  const next = [...now.filter((name) => name !== plugin), ...(on ? [plugin] : [])]
  // With no list, it also gets the plugins that are installed later.
  await engine.call('setAgentPlugins', {
    name: agent.name,
    plugins: all.every((name) => next.includes(name)) ? null : next,
  })
}

/** Whether one agent has one plugin. */
export function PluginSwitch(props: PluginSwitchProps) {
  const { agent, plugin, label, disabled } = props
  return (
    <Switch
      aria-label={label}
      checked={agent.plugins?.includes(plugin) ?? true}
      disabled={disabled}
      onCheckedChange={(on) => {
        changing = changing.then(() => change(props, on)).catch(showFailure)
      }}
    />
  )
}
