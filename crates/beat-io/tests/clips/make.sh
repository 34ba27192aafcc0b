#!/bin/sh
# Makes the clips again with ffmpeg: 3 s with a burst every half second from 0.25 s, at 32 kHz.
set -eu
cd "$(dirname "$0")"

encode() {
    name=$1
    shift
    ffmpeg -v error -y -f lavfi \
        -i "aevalsrc='if(lt(mod(t+0.25,0.5),0.03),0.8*cos(6000*mod(t+0.25,0.5))*exp(-200*mod(t+0.25,0.5)),0)':s=32000:d=3" \
        "$@" -bitexact "$name"
}

encode lame.mp3 -b:a 32k
encode variable.mp3 -q:a 9
encode bare.mp3 -b:a 32k -write_xing 0
encode adts.aac -b:a 24k
encode aac.m4a -b:a 24k -movflags faststart
encode surround.m4a -b:a 48k -ac 6
encode alac.m4a -c:a alac -sample_fmt s16p
encode vorbis.ogg -q:a 0 -page_duration 200000
encode flac.flac -sample_fmt s16 -metadata_header_padding 0
encode opus.opus -b:a 24k
encode surround.opus -b:a 48k -ac 6
encode opus.webm -b:a 24k -cluster_time_limit 400
encode video.mp4 -f lavfi -i color=s=16x16:r=2:d=3 -c:v mpeg4 -b:a 24k
