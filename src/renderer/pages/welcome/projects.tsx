import { ChevronDown, Folder, FolderOpen } from 'lucide-react'
import { folderName, tildePath } from '../../client/client'
import { runCommand } from '../../state/commands'
import { navigate, useNavigation } from '../../state/navigation'
import { useOverview } from '../../state/overview'
import { Button } from '../../ui/button'
import { Menu, MenuChoices, MenuItem, MenuSeparator } from '../../ui/menu'

/** Those opened in the window, then those known only from conversations that the command line started. */
function useRecentProjects(most: number): string[] {
  const opened = useNavigation((now) => now.recentProjects)
  const conversations = useOverview(({ data }) => data?.conversations) ?? []
  return [...new Set([...opened, ...conversations.map(({ project }) => project)])].slice(0, most)
}

export function ProjectMenu({ project }: { project: string }) {
  const choices = useRecentProjects(8).map((path) => ({ value: path, label: folderName(path), hint: tildePath(path) }))
  const trigger = (
    <Button variant="ghost" title="Work in another folder" className="-ml-2 min-w-0 shrink">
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

export function RecentProjects({ except }: { except: string | null }) {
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
