import type { SettingsSection } from '../../state/navigation'

export const SECTION_TITLES: Record<SettingsSection, string> = {
  models: 'Models',
  permissions: 'Permissions',
  execution: 'Execution & history',
  plugins: 'Plugins',
  mcp: 'MCP servers',
  external: 'External agents',
  machines: 'Machines',
  remote: 'Remote access',
  appearance: 'Appearance',
}
