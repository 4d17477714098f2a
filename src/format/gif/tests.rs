//! GIFs played back by another decoder.

use glam::{Vec2, Vec3};

use super::*;
use crate::format::Image;

const SIDE: usize = 160;

/// A soft ball, lit in two colours, that crosses a blue background.
fn puff(frame: usize) -> Picture {
    let pixels = (0..SIDE * SIDE).map(|at| {
        let place = Vec2::new((at % SIDE) as f32, (at / SIDE) as f32) / SIDE as f32;
        let from_centre = place - Vec2::new(0.3 + 0.02 * frame as f32, 0.5);
        let alpha = (1.0 - from_centre.length_squared() / 0.16).max(0.0).powi(2);
        let color = Vec3::new(0.9, 0.7, 0.5).lerp(Vec3::new(0.2, 0.3, 0.5), place.y);
        (color * alpha).extend(alpha).to_array()
    });
    let viewing = Viewing { background: Vec3::new(0.01, 0.02, 0.07), ..Viewing::default() };
    viewing.show(&Image::new(SIDE, SIDE, pixels.collect()))
}

fn encoded(frames: usize, fps: f64, load: fn(usize) -> Picture) -> Result<Vec<u8>, FormatError> {
    let mut bytes = Vec::new();
    let load = |frame| Ok::<_, FormatError>(load(frame));
    encode(&mut bytes, frames, fps, &Viewing::default(), "a stamp", &load).map(|()| bytes)
}

/// What the screen shows after each frame, with the frame's delay.
fn play(bytes: &[u8]) -> Vec<(Vec<[u8; 4]>, u16)> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(bytes).unwrap();
    assert_eq!(decoder.repeat(), Repeat::Infinite);
    let width = usize::from(decoder.width());
    let mut screen = vec![[0; 4]; width * usize::from(decoder.height())];
    let mut shown = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        assert!(frame.palette.is_none(), "every frame uses the one palette");
        let [left, top, across] = [frame.left, frame.top, frame.width].map(usize::from);
        for (at, pixel) in frame.buffer.as_chunks::<4>().0.iter().enumerate() {
            if pixel[3] > 0 {
                screen[(top + at / across) * width + left + at % across] = *pixel;
            }
        }
        shown.push((screen.clone(), frame.delay));
    }
    shown
}

#[test]
fn every_frame_plays_back_close_to_its_picture_and_leaves_no_ghost() {
    let shown = play(&encoded(20, 24.0, puff).unwrap());
    assert_eq!(shown.len(), 20);
    let background = puff(0).pixels[0];
    for (frame, (screen, _)) in shown.iter().enumerate() {
        let (mut bias, mut squares, mut covered) = (0.0, 0.0, 0.0);
        for (shown, wanted) in screen.iter().zip(puff(frame).pixels) {
            if wanted == background {
                assert_eq!(*shown, background);
                continue;
            }
            let error = Vec3::from([0, 1, 2].map(|c| f32::from(shown[c]) - f32::from(wanted[c])));
            bias += error.element_sum() / 3.0;
            squares += error.length_squared();
            covered += 1.0;
        }
        assert!((squares / covered).sqrt() < lzw::TOLERANCE, "{}", (squares / covered).sqrt());
        assert!((bias / covered).abs() < 0.5, "the mean is off by {}", bias / covered);
    }
}

#[test]
fn noise_in_far_apart_colours_comes_back_exactly() {
    fn noise(length: usize) -> Picture {
        let code = |at: usize, bits: u32| (((at * at * 2_654_435_761) >> bits) % 6 * 51) as u8;
        let pixels = (0..length).map(|at| [code(at, 7), code(at, 13), code(at, 19), 255]);
        Picture { width: length, height: 1, pixels: pixels.collect() }
    }
    // These end near where codes first widen, and long after the table has started again.
    for length in (1..4).chain(250..270).chain([20_000]) {
        let mut bytes = Vec::new();
        let load = |_| Ok::<_, FormatError>(noise(length));
        encode(&mut bytes, 1, 24.0, &Viewing::default(), "", &load).unwrap();
        assert!(play(&bytes)[0].0 == noise(length).pixels, "{length} pixels");
    }
}

#[test]
fn a_gif_is_smaller_than_exact_lzw_makes_it() {
    let palette = Palette::choose((0..8).map(|frame| palette::count(&puff(frame))).collect());
    let exact = (0..8).map(|frame| {
        let entries = palette.dither(&puff(frame));
        let mut frame = gif::Frame::from_indexed_pixels(SIDE as u16, SIDE as u16, entries, None);
        frame.make_lzw_pre_encoded();
        frame.buffer.len()
    });
    assert!(encoded(8, 24.0, puff).unwrap().len() < exact.sum());
}

#[test]
fn a_second_of_frames_lasts_a_second() {
    for fps in [1, 12, 24, 30, 50, 60, 120] {
        let schedule = schedule(fps, fps as f64);
        assert_eq!(schedule.len(), fps.min(50));
        assert_eq!(schedule.iter().map(|(_, delay)| delay).sum::<u16>(), 100);
        assert!(schedule.iter().all(|&(_, delay)| delay >= 2));
        assert!(schedule.is_sorted_by(|a, b| a.0 < b.0));
    }
    let delays: Vec<_> =
        play(&encoded(3, 24.0, puff).unwrap()).iter().map(|shown| shown.1).collect();
    assert_eq!(delays, [4, 4, 5]);
}

#[test]
fn frames_of_different_sizes_are_refused() {
    let load = |frame| Picture { width: frame + 1, height: 1, pixels: vec![[9; 4]; frame + 1] };
    assert_eq!(encoded(2, 24.0, load).unwrap_err().0, "one frame is 1×1 and another 2×1");
}
