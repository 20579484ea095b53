import { type ComponentType, useEffect, useState } from 'react'
import { showFailure } from './toast'

/** A component whose code is read when it is first shown. Not `lazy`: React holds back what replaces a fallback for 300 ms. */
export function onDemand<Props extends object>(load: () => Promise<ComponentType<Props>>): ComponentType<Props> {
  let known: ComponentType<Props> | undefined
  return function OnDemand(props) {
    const [Loaded, setLoaded] = useState(() => known)
    useEffect(() => {
      load().then((component) => {
        known = component
        setLoaded(() => component)
      }, showFailure)
    }, [])
    return Loaded && <Loaded {...props} />
  }
}
