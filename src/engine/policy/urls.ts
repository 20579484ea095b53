import { wildcard, wildcardAnyCase } from '../../system/wildcard'
import type { Matcher } from './rules'

const PATTERN = /^(?:([^/]*):\/\/)?([^/]*)(.*)$/s

/** Scheme, host and path are matched apart, so that no path or user name can pass for an allowed host. */
export function urlMatcher(url: URL): Matcher {
  const hostname = url.hostname.replace(/\.$/, '')
  const host = url.port ? `${hostname}:${url.port}` : hostname
  const path = url.pathname + url.search
  const plainPath = path.replace(/%[0-7][\da-f]/gi, decodeURIComponent)
  return (pattern, action) => {
    const [, scheme = '*', hostPattern = '', rest] = PATTERN.exec(pattern) ?? []
    const pathPattern = rest || '*'
    if (action === 'allow')
      return (
        wildcardAnyCase(`${scheme}:`, url.protocol) && wildcardAnyCase(hostPattern, host) && wildcard(pathPattern, path)
      )
    if (wildcardAnyCase(pattern, url.href)) return true
    return (
      wildcardAnyCase(`${scheme}:`, url.protocol) &&
      [host, hostname].some((name) => wildcardAnyCase(hostPattern, name)) &&
      [path, plainPath].some((spelling) => wildcardAnyCase(pathPattern, spelling))
    )
  }
}
