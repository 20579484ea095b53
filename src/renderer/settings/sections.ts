import type { SettingsSection } from '../app/navigation'

export const SECTION_TITLES: Record<SettingsSection, string> = {
  models: 'Models',
  permissions: 'Permissions',
  execution: 'Execution & history',
  appearance: 'Appearance',
}
