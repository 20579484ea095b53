import { dirname, resolve } from 'node:path'
import { isWithin } from '../../system/paths'
import { isSystemPath, toolchainPaths } from '../../system/toolchains'
import type { Launch } from './policy'
import { existing, type Policy } from './policy'
import { repositoryOf } from './survey'

/** How much of the person's files a command sees. Of the folders around a path, the nearest in either list decides. */
export interface View {
  /** Real folders that look empty. */
  veiled: string[]
  /** Real paths that can be read. */
  shown: string[]
  /** The links by which programs know some of those. */
  links: { path: string; target: string }[]
  /** The project, or the checkout that it is a part of: git would take files that it cannot see for deleted. */
  checkout: string
}

export function viewOf({ cwd, env }: Launch, policy: Policy): View {
  const { project, writable, visible = [], outputs, hidden, userHomes } = policy
  const homes = existing(userHomes)
  const secrets = existing(hidden)
  const holdsHome = (path: string) => homes.some((home) => isWithin(path, home))
  const isSecret = (path: string) => secrets.some((secret) => isWithin(secret, path))
  const isHarmless = (path: string) => !holdsHome(path) && !isSecret(path)

  const repositories = [project, cwd].flatMap((folder) => repositoryOf(folder) ?? [])
  const top = repositoryOf(project)?.top
  const checkout = top && isHarmless(top) ? top : project
  const gitFolders = existing(repositories.flatMap(({ own, common }) => [own, common])).filter(isHarmless)
  const own = existing([checkout, project, cwd, ...writable, ...gitFolders])

  const tools = homes
    .flatMap((home) => toolchainPaths(home, env))
    // What lies in the project shows anyway, and a command could have made it a link to anywhere.
    .filter((path) => !own.some((folder) => isWithin(folder, path)))
    .flatMap((path) => existing([path]).map((target) => ({ path, target })))
    .filter(({ target }) => isHarmless(target) && !isWithin(target, dirname(checkout)))

  const opened = [...own, ...existing(visible.concat(outputs ?? []))]
  const covers = existing([...homes, ...[...homes, ...own].flatMap(neighbourhood)]).filter(isCoverable)
  const isOpened = (folder: string) => opened.some((path) => isWithin(path, folder))
  const shown = [...opened, ...covers.filter(isOpened), ...tools.map(({ target }) => target)]
  return {
    veiled: covers.filter((folder) => !isOpened(folder)),
    shown: [...new Set(shown)].filter(isCoverable),
    links: [...new Map(tools.filter(({ path, target }) => path !== target).map((link) => [link.path, link])).values()],
    checkout,
  }
}

const isCoverable = (folder: string) => folder !== resolve('/') && folder !== '/tmp'

/** The outermost folder around this path that is not the system's, such as `/home` or `/var/www`: other projects lie there. */
function neighbourhood(path: string): string[] {
  if (isSystemPath(path) || isWithin('/private', path)) return []
  return /^(?:\/(?:tmp|var|run)(?=\/))?\/[^/]+/.exec(path) ?? []
}
