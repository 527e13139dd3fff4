"""The engine as a child process of a viewer: `python -m locvqa_core.worker [--model FOLDER]`.

It talks over its standard input and output alone, and exits when its input closes. A message is one line of
ASCII JSON with an "op". If it has "array": {"dtype", "shape"}, the array's bytes follow in C order.
A request that lacks what its "op" needs gets an error; without an id, it gets failed, and the worker exits.

    to the worker                                    from the worker
                                                     hello {protocol}, then ready {...} or failed {message}
    volume {key} + voxels
    keep {keys}: forget every other volume
    ask {id, inquiry, volume, description,           progress {id, done, total}, then
         question, region} + mask                    answer {id, answer} or error {id, message}
    glimpse {as ask, index, region_only} + mask      glimpse {id, offset_zyx} + uint8 percentages, or error
    cancel {id}                                      nothing more about that id
    add {id, volume, description, folder, regions,   added {id, scans} or error
         absent, patient, some_slices_only} + masks

With `--train` it takes one request instead, and exits.

    train {data, out, minutes, start_from}           progress {stage, percent} and printed {text}, then
                                                     trained or failed {message}
"""

PROTOCOL = 2
