import { ChevronDown, Folder, FolderOpen } from 'lucide-react'
import icon from '../../../../resources/icon.svg'
import { TOUR } from '../../../protocol/models'
import { engine, folderName, tildePath } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { AdoptionCard } from '../../features/setup/adoption-card'
import { TrustCard } from '../../features/setup/trust-card'
import { openFolder, runCommand } from '../../state/actions'
import { navigate, useNavigation } from '../../state/navigation'
import { useOverview } from '../../state/overview'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { Menu, MenuChoices, MenuItem, MenuSeparator } from '../../ui/menu'
import { ErrorText, Header } from '../../ui/page'
import { FirstRun } from './first-run'
import { NewConversationComposer } from './new-conversation-composer'

/** Starts the scripted tour on the chosen project, asking for a folder first if there is none. */
async function startTour(): Promise<void> {
  const project = useNavigation.getState().project ?? (await openFolder())
  if (!project) return
  const text = 'Write a reading guide to this project.'
  // The tour shows an approval, which a wider default mode would skip.
  navigate.toConversation(await engine.call('start', { project, text, model: TOUR, mode: 'ask' }))
}

/** Those opened in the window, then those known only from conversations that the command line started. */
function useRecentProjects(most: number): string[] {
  const opened = useNavigation((now) => now.recentProjects)
  const conversations = useOverview(({ data }) => data?.conversations) ?? []
  return [...new Set([...opened, ...conversations.map(({ project }) => project)])].slice(0, most)
}

function ProjectMenu({ project }: { project: string }) {
  const choices = useRecentProjects(8).map((path) => ({ value: path, label: folderName(path), hint: tildePath(path) }))
  const trigger = (
    <Button
      variant="ghost"
      title="Work in another folder"
      className="-ml-2 min-w-0 shrink phone:flex-1 phone:justify-start"
    >
      <Folder size={14} aria-hidden className="shrink-0" />
      <span className="truncate">{tildePath(project)}</span>
      <ChevronDown size={13} aria-hidden className="shrink-0" />
    </Button>
  )
  return (
    <Menu trigger={trigger}>
      <MenuChoices label="Recent projects" value={project} choices={choices} onChange={navigate.chooseProject} />
      <MenuSeparator />
      <MenuItem icon={FolderOpen} onClick={() => runCommand('open-folder')}>
        Open folder…
      </MenuItem>
    </Menu>
  )
}

function RecentProjects({ except }: { except: string | null }) {
  const projects = useRecentProjects(5).filter((path) => path !== except)
  if (projects.length === 0) return null
  return (
    <section aria-label="Recent projects">
      <h2 className="mb-2 font-semibold text-muted text-xs">{except ? 'Other projects' : 'Recent projects'}</h2>
      <ul className="card divide-y overflow-hidden">
        {projects.map((path) => (
          <li key={path}>
            <button
              type="button"
              onClick={() => navigate.chooseProject(path)}
              className="flex h-[33px] w-full items-center gap-2.5 px-3 -outline-offset-2 hover:bg-hover"
            >
              <Folder size={14} aria-hidden className="shrink-0 text-muted" />
              <span className="max-w-1/2 shrink-0 truncate">{folderName(path)}</span>
              <span className="ml-auto truncate text-muted text-sm">{tildePath(path)}</span>
            </button>
          </li>
        ))}
      </ul>
    </section>
  )
}

/** Where a conversation begins: the project, what is still missing for it, and the first message. */
export function WelcomePage() {
  const project = useNavigation((now) => now.project)
  const models = useQuery('models', { project: project ?? undefined }, whenSetupChanges, { keepPrevious: true }).data
  const tour = useAction(startTour)

  return (
    <>
      <Header>
        {project ? <ProjectMenu project={project} /> : <span className="text-[12.5px] text-muted">No folder yet</span>}
        {models?.default && (
          <Button variant="ghost" className="-mr-2 ml-auto" onClick={tour.run}>
            Take the tour (scripted)
          </Button>
        )}
      </Header>
      <div className="flex min-h-0 flex-1 overflow-y-auto px-7 phone:px-4">
        <div className="m-auto flex w-full max-w-[720px] flex-col gap-6 py-6">
          <div className="flex flex-col items-center gap-2 text-center">
            <img src={icon} alt="" className="size-12 [@media(height<700px)]:hidden" />
            <h1 className="wrap-anywhere font-semibold text-xl tracking-tight">
              {project ? `What shall we do in ${folderName(project)}?` : 'Welcome to Offshoot'}
            </h1>
            <p className="max-w-md text-balance text-muted">
              The agent works in your project and hands parts of the job to subagents. You can watch, answer, steer and
              stop every one of them.
            </p>
            {!project && (
              <Button variant="primary" className="mt-2 h-8 px-3.5" onClick={() => runCommand('open-folder')}>
                <FolderOpen size={14} aria-hidden />
                Open folder…
              </Button>
            )}
          </div>
          {project && <TrustCard project={project} />}
          <AdoptionCard project={project ?? undefined} />
          {models && !models.default && <FirstRun models={models} onTour={tour.run} />}
          <ErrorText>{tour.error}</ErrorText>
          <RecentProjects except={project} />
        </div>
      </div>
      <div className="@container mx-auto w-full max-w-[776px] shrink-0 px-7 phone:px-4 pt-2 pb-4">
        <NewConversationComposer project={project} />
      </div>
    </>
  )
}
