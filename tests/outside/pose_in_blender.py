"""Writes, as JSON, where Blender puts things that we read from glTF.

pose_in_blender.py vertices OUT FILE CLIP SECONDS...   imports a file, and lists its posed vertices
pose_in_blender.py camera OUT GLB                      exports a moving camera, and projects points
"""

import json
import sys

import bpy
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

FPS = 24


def y_up(point):
    return [point.x, point.z, -point.y]


def vertices(path, clip, *times):
    bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)
    if clip:
        action = bpy.data.actions[clip]
        (armature,) = (it for it in bpy.data.objects if it.type == "ARMATURE")
        armature.animation_data.action = action
        armature.animation_data.action_slot = action.slots[0]
    poses = []
    for seconds in map(float, times):
        frame, subframe = divmod(seconds * FPS, 1)
        bpy.context.scene.frame_set(int(frame), subframe=subframe)
        graph = bpy.context.evaluated_depsgraph_get()
        meshes = [it.evaluated_get(graph) for it in bpy.context.scene.objects if it.type == "MESH"]
        poses.append([y_up(it.matrix_world @ vertex.co) for it in meshes for vertex in it.data.vertices])
    return poses


def camera(path):
    scene = bpy.context.scene
    rig = bpy.data.objects.new("rig", None)
    scene.collection.objects.link(rig)
    rig.scale = (2, 2, 2)
    for frame, turn in ((1, 0), (24, 0.5)):
        rig.rotation_euler = (0, 0, turn)
        rig.keyframe_insert("rotation_euler", frame=frame)
    views = []
    for name, kind, (width, height) in (
        ("wide", "PERSP", (640, 360)),
        ("tall", "PERSP", (360, 640)),
        ("flat", "ORTHO", (640, 360)),
    ):
        lens = bpy.data.cameras.new(name)
        lens.type, lens.lens, lens.ortho_scale = kind, 35, 5
        eye = bpy.data.objects.new(name, lens)
        scene.collection.objects.link(eye)
        eye.parent = rig
        for frame, place, turn in ((1, (0.3, -3, 0.9), (1.35, 0.1, 0.1)), (24, (-0.4, -2.5, 0.4), (1.5, -0.1, -0.15))):
            eye.location, eye.rotation_euler = place, turn
            eye.keyframe_insert("location", frame=frame)
            eye.keyframe_insert("rotation_euler", frame=frame)
        scene.render.resolution_x, scene.render.resolution_y = width, height
        bpy.ops.export_scene.gltf(filepath=f"{path}/{name}.glb", export_cameras=True)
        for frame in (1, 9, 24):
            scene.frame_set(frame)
            point = Vector((0.8, 0.3, 0.9))
            seen = world_to_camera_view(scene, eye, point)
            pixel = [seen.x * width, (1 - seen.y) * height]
            views.append({"name": name, "size": [width, height], "frame": frame, "point": y_up(point), "pixel": pixel})
    return views


bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = FPS
job, out, *arguments = sys.argv[1:]
with open(out, "w") as file:
    json.dump({"vertices": vertices, "camera": camera}[job](*arguments), file)
