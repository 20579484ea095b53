import { Lock } from 'lucide-react'
import type { ComponentType } from 'react'
import type { Settings } from '../../../protocol/settings'
import { folderName, useIsOwner } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { navigate, type SettingsSection, useNavigation, useProjectScope } from '../../state/navigation'
import { FileLink } from '../../ui/file-link'
import { EmptyState, ErrorText, Warnings } from '../../ui/page'
import { AppearanceSection } from './appearance-section'
import { ExecutionSection } from './execution-section'
import { ExternalSection } from './external-section'
import { MachinesSection } from './machines-section'
import { McpSection } from './mcp-section'
import { ModelsSection } from './models-section'
import { PermissionsSection } from './permissions-section'
import { PluginsSection } from './plugins-section'
import { RemoteSection } from './remote-section'
import { SECTION_TITLES } from './sections'

const SECTIONS: Record<SettingsSection, ComponentType<{ settings: Settings }>> = {
  models: ModelsSection,
  permissions: PermissionsSection,
  execution: ExecutionSection,
  plugins: PluginsSection,
  mcp: McpSection,
  external: ExternalSection,
  machines: MachinesSection,
  remote: RemoteSection,
  appearance: AppearanceSection,
}

/** The page edits the person's own settings, so it says where the open project's differ. */
function ProjectNotes() {
  const { project } = useProjectScope()
  const view = useQuery('settings', project ? { project } : null, whenSetupChanges).data
  if (!project || !view) return null
  const file = `${folderName(project)}/.offshoot/config.json`
  const changed = view.overridden
  const why = 'A project can only tighten the mode and limits, and cannot define providers.'
  const notes = [
    changed.length > 0 && `In this project, ${file} overrides your settings. It sets ${changed.join(', ')}.`,
    view.ignored.length > 0 && `Ignored in ${file}: ${view.ignored.join(', ')}. ${why}`,
  ]
  return <Warnings items={notes.filter((note) => note !== false)} />
}

export function SettingsPage() {
  const section = useNavigation((now) => now.settingsSection)
  const { data, error } = useQuery('settings', {}, whenSetupChanges)
  const Section = SECTIONS[section]
  if (!useIsOwner()) {
    return (
      <EmptyState icon={Lock} title="This device cannot change settings">
        Change them at the computer, or pair this device as an owner.
      </EmptyState>
    )
  }
  return (
    <div className="@container flex min-h-0 flex-1 phone:flex-col">
      <nav
        aria-label="Sections"
        className="flex @4xl:w-[210px] w-[168px] shrink-0 flex-col border-r px-2.5 py-[18px] phone:w-auto phone:flex-row phone:flex-wrap phone:border-r-0 phone:border-b phone:py-2"
      >
        {Object.entries(SECTION_TITLES).map(([id, title]) => (
          <button
            key={id}
            type="button"
            aria-current={id === section && 'page'}
            onClick={() => navigate.toSettings(id as SettingsSection)}
            className="h-[30px] truncate rounded-md px-2.5 text-left text-[13px] hover:bg-hover aria-[current=page]:bg-selected"
          >
            {title}
          </button>
        ))}
      </nav>
      <div key={section} className="relative min-w-0 flex-1 overflow-y-auto @4xl:px-9 px-5 py-6">
        <div className="flex max-w-[688px] flex-col gap-4">
          <h1 className="-mb-0.5 font-semibold text-lg">{SECTION_TITLES[section]}</h1>
          <ErrorText>{error}</ErrorText>
          <ProjectNotes />
          {data && (
            <>
              <Section settings={data.settings} />
              <p className="wrap-anywhere text-muted text-sm">
                Changes apply at once, and are saved in <FileLink path={data.file} />
              </p>
            </>
          )}
        </div>
      </div>
    </div>
  )
}
