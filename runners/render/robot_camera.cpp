#include "runners/render/robot_camera.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

#ifdef HARL_HAS_EGL
#include <mujoco/mujoco.h>

#include "runners/render/gl_context.hpp"
#endif

namespace harl::render {

#ifdef HARL_HAS_EGL
namespace {

using Texel = std::array<mjtByte, 3>;

/// The floor's tiles repeat after this many metres, and it reaches this many repeats each way.
constexpr double kTilePeriod = 2;
constexpr int kFloorReach = 12;
constexpr Texel kLightTile = {240, 243, 248};
constexpr Texel kDarkTile = {218, 225, 235};
/// The sky, which the floor fades into.
constexpr Texel kHaze = {236, 241, 248};
constexpr std::array<float, 3> kSunlight = {0.3F, 0.35F, -0.89F};

/// Makes a texture two by two squares.
void paint_squares(mjModel& model, int texture, Texel first, Texel second) {
  const int width = model.tex_width[texture];
  const int height = model.tex_height[texture];
  const int channels = model.tex_nchannel[texture];
  mjtByte* texel = model.tex_data + model.tex_adr[texture];
  for (int index = 0; index < width * height; ++index, texel += channels) {
    const bool is_first = (index % width < width / 2) == (index / width < height / 2);
    std::copy_n((is_first ? first : second).begin(), std::min(channels, 3), texel);
  }
}

/// The models' own floors are black and white, and end where a good runner does not.
void restyle_floor(mjModel& model, int geom) {
  mjtNum* size = model.geom_size + 3 * geom;
  size[0] = size[1] = kFloorReach * kTilePeriod;
  size[2] = kTilePeriod;
  std::fill_n(model.geom_rgba + 4 * geom, 4, 1.0F);
  const int material = model.geom_matid[geom];
  if (material < 0) return;
  model.mat_reflectance[material] = model.mat_specular[material] = 0;
  model.mat_texuniform[material] = false;
  std::fill_n(model.mat_texrepeat + 2 * material, 2, 2 * kFloorReach);
  const int texture = model.mat_texid[material * mjNTEXROLE + mjTEXROLE_RGB];
  if (texture >= 0) paint_squares(model, texture, kLightTile, kDarkTile);
}

class MujocoCamera : public RobotCamera {
 public:
  MujocoCamera(const mjModel& original, Size size)
      : size_(size),
        model_(mj_copyModel(nullptr, &original), mj_deleteModel),
        data_(mj_makeData(model_.get()), mj_deleteData) {
    mjv_defaultCamera(&camera_);
    mjv_defaultOption(&option_);
    mjv_defaultScene(&scene_);
    mjr_defaultContext(&renderer_);
    aim();
    restyle();
    mjv_makeScene(model_.get(), &scene_, 1000 + model_->ngeom);
    scene_.flags[mjRND_REFLECTION] = scene_.flags[mjRND_HAZE] = 0;
    scene_.flags[mjRND_FOG] = 1;
    mjr_makeContext(model_.get(), &renderer_, mjFONTSCALE_50);
    mjr_setBuffer(mjFB_OFFSCREEN, &renderer_);
  }

  ~MujocoCamera() override {
    mjr_freeContext(&renderer_);
    mjv_freeScene(&scene_);
  }
  MujocoCamera(const MujocoCamera&) = delete;
  MujocoCamera& operator=(const MujocoCamera&) = delete;

  Frame::Picture shoot(const Frame::Pose& pose) override {
    if (std::ssize(pose.positions) != model_->nq) {
      throw RunError(
          text("a pose has {} positions, but its model has {}", pose.positions.size(), model_->nq));
    }
    std::ranges::copy(pose.positions, data_->qpos);
    place_bodies();
    std::copy_n(centre(), 2, camera_.lookat);
    camera_.lookat[2] = std::lerp(resting_height_, centre()[2], 0.4);  // It hardly bobs.
    mjv_updateScene(model_.get(), data_.get(), &option_, nullptr, &camera_,
                    mjCAT_STATIC | mjCAT_DYNAMIC, &scene_);
    for (int index = 0; index < scene_.ngeom; ++index) dress(scene_.geoms[index], pose);
    light();

    const mjrRect whole = {0, 0, size_.width, size_.height};
    const size_t row = size_t{3} * size_.width;
    Frame::Picture picture = {size_.width, size_.height, std::vector<uint8_t>(row * size_.height)};
    mjr_render(whole, &scene_, &renderer_);
    mjr_readPixels(picture.pixels.data(), nullptr, whole, &renderer_);
    for (int top = 0; top < size_.height / 2; ++top) {  // OpenGL starts at the bottom.
      uint8_t* upper = &picture.pixels[top * row];
      std::swap_ranges(upper, upper + row, &picture.pixels[(size_.height - 1 - top) * row]);
    }
    return picture;
  }

 private:
  const mjtNum* centre() const { return data_->subtree_com + (model_->nbody > 1 ? 3 : 0); }

  void place_bodies() {
    mj_kinematics(model_.get(), data_.get());
    mj_comPos(model_.get(), data_.get());
    mj_camlight(model_.get(), data_.get());
    mj_tendon(model_.get(), data_.get());
  }

  /// By the robot's first pose: an upright one is seen from the side, a low or wide one from above.
  void aim() {
    place_bodies();
    double half_width = 0;
    for (int geom = 0; geom < model_->ngeom; ++geom) {
      if (model_->geom_bodyid[geom] == 0) continue;
      const mjtNum* place = data_->geom_xpos + 3 * geom;
      radius_ = std::max(radius_, mju_dist3(place, centre()) + model_->geom_rbound[geom]);
      half_width = std::max(half_width, std::abs(place[1] - centre()[1]));
    }
    resting_height_ = centre()[2];
    const bool upright = resting_height_ > 0.3 * radius_ && half_width < 0.45 * radius_;
    const double narrowness = std::max(1.0, 1.2 * size_.height / size_.width);
    camera_.azimuth = 114;
    camera_.elevation = upright ? -13 : -30;
    camera_.distance = 4.4 * radius_ * narrowness;
  }

  void restyle() {
    mjVisual& look = model_->vis;
    model_->stat.extent = camera_.distance;  // The unit of the lengths in `map`.
    look.global.offwidth = size_.width;
    look.global.offheight = size_.height;
    look.global.fovy = 35;
    look.map.znear = 0.1;
    look.map.zfar = 8;
    look.map.fogstart = 1.3;
    look.map.fogend = 4;
    look.map.shadowclip = 0.5;
    look.quality.shadowsize = size_.width > 800 ? 2048 : 1024;
    look.quality.offsamples = 4;
    look.quality.numslices = 20;
    look.quality.numstacks = 10;
    for (const int channel : {0, 1, 2}) look.rgba.fog[channel] = kHaze[channel] / 255.0F;
    look.headlight.active = 1;
    std::ranges::fill(look.headlight.ambient, 0.6F);
    std::ranges::fill(look.headlight.diffuse, 0.24F);
    std::ranges::fill(look.headlight.specular, 0.1F);
    for (int geom = 0; geom < model_->ngeom; ++geom) {
      if (model_->geom_type[geom] == mjGEOM_PLANE) restyle_floor(*model_, geom);
    }
    for (int texture = 0; texture < model_->ntex; ++texture) {
      if (model_->tex_type[texture] == mjTEXTURE_SKYBOX)
        paint_squares(*model_, texture, kHaze, kHaze);
    }
  }

  void dress(mjvGeom& geom, const Frame::Pose& pose) const {
    if (geom.objtype != mjOBJ_GEOM) return;
    if (geom.type == mjGEOM_PLANE) {
      geom.category = mjCAT_DECOR;  // That casts no shadow, which would speckle the floor itself.
      // It moves along by whole tiles, and so seems to stay.
      for (const int axis : {0, 1})
        geom.pos[axis] = kTilePeriod * std::round(centre()[axis] / kTilePeriod);
    }
    const size_t body = model_->geom_bodyid[geom.objid];
    if (body >= pose.body_colours.size() || pose.body_colours[body].opacity <= 0) return;
    const auto [red, green, blue, opacity] = pose.body_colours[body];
    std::ranges::copy(std::array{red, green, blue, opacity}, geom.rgba);
    geom.matid = geom.texid = -1;
  }

  /// After the headlight comes a sun. Shadows fall only near a light's place, so it goes along.
  void light() {
    scene_.nlight = 2;
    mjvLight& sun = scene_.lights[1];
    sun = {.type = mjLIGHT_DIRECTIONAL, .texid = -1, .castshadow = 1};
    for (const int axis : {0, 1, 2}) {
      sun.dir[axis] = kSunlight[axis];
      sun.pos[axis] = centre()[axis] - camera_.distance * kSunlight[axis];
      sun.diffuse[axis] = 0.3F;
      sun.specular[axis] = 0.25F;
    }
  }

  GlContext context_;
  Size size_;
  std::unique_ptr<mjModel, void (*)(mjModel*)> model_;
  std::unique_ptr<mjData, void (*)(mjData*)> data_;
  mjvCamera camera_{};
  mjvOption option_{};
  mjvScene scene_{};
  mjrContext renderer_{};
  /// Of the robot in its first pose, about its centre of mass.
  double radius_ = 0.01;
  double resting_height_ = 0;
};

}  // namespace

std::unique_ptr<RobotCamera> make_robot_camera(const Frame::Pose& pose, Size size) {
  return std::make_unique<MujocoCamera>(*pose.model, size);
}

#else

std::unique_ptr<RobotCamera> make_robot_camera(const Frame::Pose& /*pose*/, Size /*size*/) {
  throw ConfigError("this build cannot draw MuJoCo scenes; install EGL's headers, and build again");
}

#endif

}  // namespace harl::render
