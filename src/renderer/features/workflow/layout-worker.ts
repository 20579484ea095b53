import { layOut, type Shape } from './layout'

addEventListener('message', ({ data, ports }: MessageEvent<Shape[]>) => ports[0]?.postMessage(layOut(data)))
