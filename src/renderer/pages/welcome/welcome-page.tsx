import { FolderOpen } from 'lucide-react'
import icon from '../../../../resources/icon.svg'
import { folderName } from '../../client/client'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { TrustCard } from '../../features/setup/trust-card'
import { runCommand } from '../../state/commands'
import { useNavigation } from '../../state/navigation'
import { Button } from '../../ui/button'
import { ErrorText, Header } from '../../ui/page'
import { useAction } from '../../ui/use-action'
import { FirstRun } from './first-run'
import { NewConversationComposer } from './new-conversation-composer'
import { ProjectMenu, RecentProjects } from './projects'
import { startTour } from './tour'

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
      <div className="flex min-h-0 flex-1 overflow-y-auto px-7">
        <div className="m-auto flex w-full max-w-[640px] flex-col gap-6 py-6">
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
          {models && !models.default && <FirstRun models={models} onTour={tour.run} />}
          <ErrorText>{tour.error}</ErrorText>
          <RecentProjects except={project} />
        </div>
      </div>
      <div className="@container mx-auto w-full max-w-[696px] shrink-0 px-7 pt-2 pb-4">
        <NewConversationComposer project={project} />
      </div>
    </>
  )
}
